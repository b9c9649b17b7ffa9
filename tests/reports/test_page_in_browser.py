"""The results page as a reader uses it. Tests that take `tab` run in Chromium and in Firefox."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest

from bnevals_core import write_report
from bnevals_core.reports.outline import Outline
from support import page_browsers
from support.made_runs import hostile_run, make_run
from support.page_runs import MODELS, app_run, full_run, told, with_cases

pytestmark = pytest.mark.browser

AXE = Path(__file__).parents[2] / "sandbox/node_modules/axe-core/axe.min.js"
PHONE = (390, 750)
ODD_ID = "a+b & c=d #é/100%"
ODD_LABELS = ["c++ coder", "R&D, #1 (50%)", "模型\u3000größe", "a b", "a  b"]
RUNS = {
    "small": lambda: make_run(
        {
            ("weak", False): "FFF VVV FFF PEE",
            ("weak", True): [[told("right", tools=True)] * 3, [told("vue")] * 3, "FFF", "PPp"],
            ("able", False): [[told(one) for one in ("right", "fixed", "vue")], "PPP", "FFF", "PPP"],
            ("able", True): "PPP PFP FFF PPP",
        },
        tiers=["T1", "T1", "T2", "T2"],
        tags=[["lists"], [], [], ["lists"]],
    ),
    "two arms": full_run,
    "four arms": lambda: full_run((False, True, "reference", "llms-txt"), cases=55),
    "late word": lambda: with_cases(make_run({("m", False): "P"}, ids=[ODD_ID]), prompt="word " * 5000 + "Zebra"),
    "odd labels": lambda: make_run({(label, False): "P V" for label in ODD_LABELS}),
    "hostile": hostile_run,
    "apps": app_run,
    "large": lambda: make_run({("m", False): "PF" * 1250, ("m", True): "PP" * 1249 + "PV"}),
}
PAIR = f"case=case-03&model={MODELS[0]}&arm=tools&sample=0&vs-model={MODELS[4]}&vs-arm=plain&vs-sample=1"


@cache
def run_called(name):
    return RUNS[name]()


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    @cache
    def page(name):
        path = tmp_path_factory.mktemp("page") / "report.html"
        write_report(run_called(name), path, reveal_hidden=name == "two arms")
        return path

    return page


@pytest.fixture(scope="module")
def running_chromium():
    with page_browsers.chromium() as tab:
        yield tab


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with page_browsers.firefox(tmp_path_factory.mktemp("firefox")) as tab:
        yield tab


@pytest.fixture
def chromium(running_chromium):
    """Any request, complaint or alert of the page's fails the test."""
    running_chromium.trouble.clear()
    running_chromium.page.emulate_media(color_scheme="light")
    yield running_chromium
    assert running_chromium.trouble == []


@pytest.fixture(params=["chromium", "firefox"])
def tab(request):
    return request.getfixturevalue(request.param)


def cell(case, model, arm):
    return f'#grid [aria-label^="{case}, {model}, {arm}:"]'


def ids(tab):
    return tab.texts("#grid .id")


def middle(box):
    return box["x"] + box["width"] / 2


def test_the_leaderboard_shows_rates_ties_and_strict_figures(chromium, pages):
    chromium.open(pages("small"))
    assert chromium.texts(".board h3") == ["able", "weak"]
    assert chromium.texts(".board .place") == ["1-2", "1-2"]
    assert chromium.texts(".board b") == ["58.3%", "66.7%", "10.0%", "50.0%"]
    assert chromium.texts(".board .strict") == ["strict 41.7%"]
    assert chromium.box(".fill")["width"] / chromium.box(".track")["width"] == pytest.approx(7 / 12, abs=0.01)


def test_the_chart_puts_each_lift_on_its_axis(chromium, pages):
    chromium.open(pages("four arms"))
    outline, zero = Outline.of(run_called("four arms")), middle(chromium.box(".zero"))
    per_point = (middle(chromium.box(".axis text:last-child")) - zero) / float(chromium.texts(".axis text")[-1])
    dots = chromium.value("[...document.querySelectorAll('.dot')].map(dot => dot.getBoundingClientRect().toJSON())")
    lifts = [100 * lift.lift for lift in [*outline.summary.pooled_deltas, *outline.deltas]]
    assert [(middle(dot) - zero) / per_point for dot in dots] == pytest.approx(lifts, abs=0.5)


@pytest.mark.parametrize(
    ("state", "cases"),
    [
        ("show=failed-by-all", [2]),
        ("show=better", [0]),
        ("show=errors", [3]),
        ("show=doubtful", [3]),
        ("show=drift&only-model=able", [0]),
        ("show=failures&model=able&arm=tools&tier=T1", [1]),
        ("mistake=BN_E_FOREIGN_DIRECTIVE", [0, 1]),
        ("tag=lists", [0, 3]),
        ("search=GREET%20-02", [2]),
    ],
)
def test_the_filters(chromium, pages, state, cases):
    chromium.open(pages("small"), state)
    assert ids(chromium) == [f"case-0{case}" for case in cases]


@pytest.mark.parametrize("name", ["four arms", "apps"])
def test_each_count_links_to_what_it_counts(chromium, pages, name):
    chromium.open(pages(name))
    found = chromium.value("""[...document.querySelectorAll('main a[href*="show="]')].map(link => {
        link.click();
        return [link.hash, link.textContent, document.getElementById('count').textContent];
    })""")
    assert len(found) > 3
    for address, words, count in found:
        numbers = re.findall(r"\d+", count)
        assert numbers[-1] == re.match(r"\d+", words)[0], address


def test_every_doubtful_answer_is_marked(chromium, pages):
    chromium.open(pages("four arms"))
    chromium.click('.caveats a[href="#show=doubtful"]')
    doubtful = sum(result.doubtful for result in run_called("four arms").results)
    assert [mark[-1] for mark in chromium.texts("#grid .hit")] == ["?"] * doubtful
    assert f"{doubtful} answers marked" in chromium.texts("#count")[0]


def test_choosing_an_arm_keeps_the_baselines_column(chromium, pages):
    chromium.open(pages("small"), "only-arm=tools&only-model=able&show=failures")
    assert chromium.texts("#grid thead span") == ["plain", "tools"]
    assert ids(chromium) == ["case-01", "case-02"]


@pytest.mark.parametrize("leave", ["back", "escape"])
def test_closing_an_answer_after_a_section_link_stays_at_its_row(tab, pages, leave):
    tab.open(pages("two arms"))
    tab.click('nav a[href="#lift"]')
    opener = cell("case-40", MODELS[1], "tools")
    tab.click(opener)
    tab.wait_for("dialog[open] section")
    top = tab.box(opener)["top"]
    getattr(tab, leave)()
    tab.until("!location.hash.includes('case=') && document.activeElement.ariaLabel?.startsWith('case-40')")
    assert tab.box(opener)["top"] == pytest.approx(top, abs=2)


def test_next_case_finds_the_next_pair_that_got_worse(chromium, pages):
    chromium.open(pages("two arms"), "show=worse")
    cases = ids(chromium)
    chromium.click("#grid .match")
    chromium.wait_for("dialog[open] section")
    chromium.choose("#pick-arm", "0")
    for case in cases[1:]:
        chromium.click("#next-case")
        chromium.wait_for("#answer-title", case)
        plain, tools = chromium.texts("#answer-title .which")
        assert re.search(r"plain, sample \d Passed", plain)
        assert re.search(r"tools, sample \d Failed", tools)
        assert plain.split()[1] == tools.split()[1]


def test_a_phone_shows_the_cells_that_match_and_labels_its_choices(tab, pages):
    tab.open(pages("four arms"), "show=errors", size=PHONE)
    rights = tab.value("[...document.querySelectorAll('.match')].map(one => one.getBoundingClientRect().right)")
    assert 0 < min(rights) <= max(rights) <= PHONE[0]
    tab.open(pages("four arms"), PAIR, size=PHONE)
    assert tab.box(".pick-model span")["width"] > 20
    assert tab.box("#pick-vs-model")["width"] > PHONE[0] / 2


def test_an_app_shows_its_steps_with_the_picture_of_the_one_that_failed(chromium, pages):
    chromium.open(pages("apps"), "case=case-00&arm=plain")
    assert chromium.texts("#finding") == [Outline.of(run_called("apps")).finding]
    assert chromium.texts("#gaps .pooled .label")[0].startswith("plain against react")
    assert chromium.texts(".check > strong") == ["✓ Step 1", "✕ Step 2 failed"]
    assert len(chromium.texts(".check.fail img")) == len(chromium.texts("dialog img")) == 1
    assert "1 step untried" in chromium.texts(".check.fail")[0]


def test_a_cell_with_errors_shows_them_and_is_not_green(chromium, pages):
    chromium.open(pages("small"))
    assert chromium.texts(cell("case-03", "weak", "plain") + ".error:not(.pass)") == ["✓!!"]


def test_a_word_late_in_a_prompt_is_found_and_an_odd_id_survives_the_address(tab, pages):
    tab.open(pages("late word"))
    tab.type("#search", "zebra")
    tab.click("#grid button")
    tab.reload()
    tab.ready()
    assert tab.texts("#answer-title .id") == [ODD_ID]
    assert ids(tab) == [ODD_ID]


@pytest.mark.parametrize("written", [quote_plus(ODD_ID), quote(ODD_ID, safe="+/")])
def test_a_link_may_write_a_space_as_a_plus_or_leave_a_plus_as_it_is(chromium, pages, written):
    chromium.open(pages("late word"), f"case={written}")
    assert chromium.texts("#answer-title .id") == [ODD_ID]


@pytest.mark.parametrize("label", ODD_LABELS)
def test_a_link_names_a_model_by_its_label_as_it_is(chromium, pages, label):
    chromium.open(pages("odd labels"), f"case=case-00&model={quote(label, safe='+')}&arm=plain&sample=0")
    assert chromium.texts("#answer-title") == [f"case-00 {label}, plain, sample 0 Passed"]


def test_a_filter_may_leave_a_plus_as_it_is(chromium, pages):
    chromium.open(pages("odd labels"), "model=c++%20coder")
    assert chromium.texts("#grid [scope=colgroup]") == ["c++ coder"]
    assert chromium.value("document.getElementById('only-model').value") == "c++ coder"


def test_a_reload_keeps_the_view_and_back_undoes_it_step_by_step(tab, pages):
    tab.open(pages("small"))
    tab.choose("#tier", "T1")
    tab.click(cell("case-01", "able", "tools"))
    assert tab.value("location.hash") == "#case=case-01&model=able&arm=tools&sample=1&tier=T1"
    tab.reload()
    tab.ready()
    assert tab.texts("#answer-title") == ["case-01 able, tools, sample 1 Failed at assertions"]
    tab.choose("#pick-sample", "0")
    tab.back()
    tab.wait_for("dialog:not([open])")
    assert ids(tab) == ["case-00", "case-01"]
    tab.back()
    tab.wait_for("#count", "4 cases")
    assert tab.value("document.getElementById('tier').value") == ""


def test_closing_a_shared_answer_stays_on_the_page_at_its_cell(tab, pages):
    tab.open(pages("two arms"), f"case=case-77&model={MODELS[2]}&arm=tools&sample=2")
    tab.escape()
    tab.until("!location.hash.includes('case=')")
    assert tab.value("document.activeElement.ariaLabel").startswith(f"case-77, {MODELS[2]}, tools")


@pytest.mark.parametrize("state", ["case=nope", "case=case-00&model=nope", "case=case-00&sample=3", "tier=nope"])
def test_a_link_to_what_the_run_lacks_says_so_and_opens_nothing(chromium, pages, state):
    chromium.open(pages("small"), state)
    assert state.rpartition("=")[2] in chromium.texts("#lost")[0]
    assert chromium.texts("dialog[open]") == []


def test_a_mistake_links_to_its_answers_and_a_section_link_keeps_the_filters(tab, pages):
    tab.open(pages("small"))
    tab.click('#mistakes a[href*="case=case-00"][href*="FOREIGN"]')
    tab.wait_for("dialog[open]", "able, plain, sample 2")
    tab.click("#close")
    tab.until("!location.hash")
    tab.click('#mistakes .as-mistake a[href*="FOREIGN"]')
    tab.click('nav a[href="#terms"]')
    assert ids(tab) == ["case-00", "case-01"]
    assert tab.value("location.hash") == "#mistake=BN_E_FOREIGN_DIRECTIVE"
    assert tab.box("#terms")["top"] == pytest.approx(16, abs=2)


@pytest.mark.parametrize("name", ["small", "odd labels"])
def test_every_link_in_a_table_finds_something(chromium, pages, name):
    chromium.open(pages(name))
    found = chromium.value("""[...document.querySelectorAll('.figures a')].map(link => {
        link.click();
        return [link.hash, document.getElementById('lost').hidden && !!document.querySelector('#grid button')];
    })""")
    assert len(found) > 1
    assert [link for link, is_found in found if not is_found] == []


def test_another_sample_opens_beside_the_first_with_the_difference_and_the_place_kept(tab, pages):
    tab.open(pages("small"), "case=case-00&model=able&arm=plain&sample=0", size=(1280, 500))
    tab.value("document.querySelector('[data-section=template]').scrollIntoView()")
    tab.choose("#pick-sample", "1")
    tab.wait_for("dialog.pair .differs")
    first, second = (tab.box(f"[data-section=template] .sides > :nth-child({side})") for side in (1, 2))
    assert first["right"] < second["left"]
    assert tab.texts(".differs") == ["12", "{{ item.price }}"]
    assert tab.box("[data-section=template]")["top"] == pytest.approx(tab.box("#answer-body")["top"], abs=2)


def test_the_next_case_is_the_next_that_the_filter_chose(chromium, pages):
    chromium.open(pages("small"), "case=case-00&show=drift")
    chromium.click("#next-case")
    chromium.wait_for("#answer-title", "case-01 weak, plain, sample 0")
    assert chromium.texts("#next-case[aria-disabled=true]")


def test_closing_stays_at_the_case_that_was_reached_on_the_next_page(chromium, pages):
    chromium.open(pages("two arms"))
    chromium.click(cell("case-49", MODELS[0], "plain"))
    chromium.click("#next-case")
    chromium.wait_for("#answer-title", "case-50")
    chromium.escape()
    chromium.until("!location.hash.includes('case=')")
    assert chromium.value("location.hash") == "#page=2"
    assert chromium.value("document.activeElement.ariaLabel").startswith(f"case-50, {MODELS[0]}, plain")


def test_a_failure_shows_the_hidden_data_and_the_place_that_drifted(chromium, pages):
    chromium.open(pages("two arms"), "case=case-00&mistake=wrong_behaviour")
    assert re.search(r'Expected.*"47"Found.*"12".*"price": 47', chromium.texts(".outcome")[0])
    chromium.open(pages("two arms"), "case=case-00&show=drift")
    assert chromium.texts(".line.faulty .drifts") == ['v-for="item in items"']


def test_an_answer_shows_its_screenshot_and_its_tool_calls(tab, pages):
    tab.open(pages("small"), "case=case-00&model=weak&arm=tools&sample=0")
    tab.until("document.querySelector('dialog img').naturalWidth === 1")
    assert "It called validate_template" in tab.texts(".turn")[0]


@pytest.mark.parametrize("name", ["two arms", "four arms"])
def test_a_wide_screen_shows_every_model_and_keeps_their_names_in_view(tab, pages, name):
    tab.open(pages(name))
    tab.value("document.querySelector('#grid tbody tr:nth-child(30)').scrollIntoView()")
    last = tab.box("#grid thead tr th:last-child")
    assert last["top"] == pytest.approx(0, abs=2)
    assert last["right"] <= tab.box("#sheet")["right"]


def test_a_phone_keeps_the_names_of_rows_and_columns_in_view(tab, pages):
    tab.open(pages("four arms"), "page=1", size=PHONE)
    tab.value("document.getElementById('frame').scrollTo(9999, 900)")
    frame = tab.box("#frame")
    assert tab.texts("#sideways:not([hidden])") == ["Scroll sideways for all 5 models →"]
    assert tab.box("#grid thead")["top"] == pytest.approx(frame["top"], abs=2)
    assert tab.box("#grid tbody th")["left"] == pytest.approx(frame["left"], abs=2)


def test_next_shows_the_top_of_the_next_page(tab, pages):
    tab.open(pages("two arms"))
    tab.click("#next")
    assert ids(tab)[0] == "case-50"
    assert tab.box("#grid thead")["bottom"] - 1 <= tab.box("#grid tbody tr")["top"] < 300


@pytest.mark.parametrize(("name", "state"), [("four arms", PAIR), ("hostile", "case=plain")])
def test_nothing_overflows_a_phone_and_the_heading_names_the_answer(tab, pages, name, state):
    tab.open(pages(name), state, size=PHONE)
    parts = "[...document.querySelectorAll('html, dialog, #answer-body')]"
    assert max(tab.value(f"{parts}.map(one => one.scrollWidth)")) <= PHONE[0]
    assert ", sample 0" in tab.texts("#answer-title")[0]
    assert tab.box("#answer-body")["height"] > PHONE[1] / 2


def test_paper_has_every_column_model_and_case(tab, pages):
    tab.open(pages("four arms"))
    paper, outline = tab.printed(), Outline.of(run_called("four arms"))
    last_cells = ["".join(row[-1].text.split()) for key in ("rates", "lift") for row in outline.tables[key].rows]
    titles = ["".join(column.title.split()) for table in outline.tables.values() for column in table.columns[1:]]
    assert [words for words in [*titles, *last_cells] if words not in paper] == []
    grid = paper[paper.index("Everyanswer") : paper.rindex("Whatthetermsmean")]
    assert [model for model in MODELS if model not in grid] == []
    assert len(set(re.findall(r"case-\d\d", grid))) == 55
    assert len(re.findall(r"[✓✕!]", grid[grid.index("55cases") :])) == len(outline.run.results)


def test_paper_has_the_open_answer_alone(tab, pages):
    tab.open(pages("two arms"), PAIR)
    paper = tab.printed()
    assert f"{MODELS[4]},plain,sample1" in paper
    assert "Thetoolanswered" in paper
    assert "Leaderboard" not in paper


@pytest.mark.parametrize(
    ("state", "scheme", "size"),
    [
        ("show=drift", "light", page_browsers.WIDE),
        ("", "dark", PHONE),
        ("case=case-00&model=able&sample=1&vs-sample=2", "light", PHONE),
        ("case=case-00&model=weak&arm=tools&vs-model=able&vs-arm=plain&vs-sample=2", "dark", page_browsers.WIDE),
    ],
)
def test_axe_finds_nothing(chromium, pages, state, scheme, size):
    chromium.page.emulate_media(color_scheme=scheme)
    chromium.open(pages("small"), state, size)
    chromium.value("document.querySelectorAll('details').forEach(one => { one.open = true })")
    chromium.value(AXE.read_text("utf-8"))
    found = chromium.value("axe.run({ resultTypes: ['violations'], rules: { 'target-size': { enabled: true } } })")
    assert [(one["id"], node["html"]) for one in found["violations"] for node in one["nodes"]] == []


def test_the_keyboard_is_enough(chromium, pages):
    chromium.open(pages("small"))
    chromium.page.focus("#only-arm")
    for key in ("Tab", "ArrowDown", "End", "ArrowLeft", "Enter"):
        chromium.page.keyboard.press(key)
    chromium.wait_for("dialog[open]", "case-01 weak, plain")
    chromium.escape()
    chromium.until("!location.hash")
    assert chromium.value("document.activeElement.ariaLabel") == "case-01, weak, plain: 3 failed"


def test_hostile_text_stays_text(tab, pages):
    tab.open(pages("hostile"))
    tab.click("#grid button")
    tab.wait_for(".listing", "</script><!--<script><img src=x onerror=alert(1)>")
    assert "<img src=x onerror=alert(1)>" in tab.texts(".board h3")[0]
    assert tab.texts("img, iframe, a:not([href^='#'])") == []
    assert len(tab.texts("script:not([type='application/zlib'])")) == 1


def test_the_policy_forbids_markup_from_strings(chromium, pages):
    chromium.open(pages("small"))
    refusal = chromium.value("() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }")
    chromium.load("about:blank")
    chromium.trouble.clear()
    assert refusal == "TypeError"


def test_the_theme_follows_the_system_until_it_is_switched(chromium, pages):
    chromium.page.emulate_media(color_scheme="dark")
    chromium.open(pages("small"))
    assert chromium.value("getComputedStyle(document.body).backgroundColor") == "rgb(16, 19, 24)"
    chromium.click("#theme")
    assert chromium.value("getComputedStyle(document.body).backgroundColor") == "rgb(247, 247, 244)"
    chromium.reload()
    chromium.ready()
    assert chromium.value("getComputedStyle(document.body).backgroundColor") == "rgb(247, 247, 244)"
    chromium.value("localStorage.clear()")


def test_the_figures_need_no_script(chromium, pages):
    with chromium.page.context.browser.new_page(java_script_enabled=False) as page:
        page.goto(pages("small").as_uri())
        assert page.locator(".board b").first.is_visible()
        assert page.locator("#waiting").is_visible()


def test_5000_answers_are_drawn_a_page_at_a_time_and_the_last_is_its_own(chromium, pages):
    chromium.open(pages("large"), "case=case-2499&arm=tools")
    assert chromium.texts("#count") == ["Cases 2451 to 2500 of 2500"]
    assert "v-if is Vue" in chromium.texts(".outcome")[0]
