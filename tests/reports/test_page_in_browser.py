import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from bnevals_core import write_report
from support.made_runs import answer, exchange, hostile_run, make_run
from support.needs import missing

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
REPAIRED = answer("P", exchanges=[exchange("<b v-if>", calls=["validate_template"]), exchange()])
RUN = make_run(
    {
        ("weak", False): "FVFE",
        ("weak", True): [[REPAIRED], "V", "F", "F"],
        ("able", False): "PPFP",
        ("able", True): "PFFP",
    },
    tiers=["T1", "T1", "T2", "T2"],
)


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium:
        missing("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET.split(), "--disable-sync"])


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a run's page. Any request, complaint or alert of the page's fails the test."""
    contexts, trouble = [], []

    def open_page(run=RUN, **options):
        path = tmp_path / "report.html"
        write_report(run, path)
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happened: trouble.append(happened))
        page.goto(path.as_uri())
        return page

    open_page.trouble = trouble
    yield open_page
    for context in contexts:
        context.close()
    assert trouble == []


def ids(page):
    return page.locator("#grid tbody th").evaluate_all("cells => cells.map(cell => cell.firstChild.data)")


def test_the_leaderboard_ranks_and_draws_the_rates(visit):
    page = visit()
    expect(page.locator(".board h3")).to_have_text(["able", "weak"])
    expect(page.locator(".board b")).to_have_text(["75.0%", "50.0%", "0.0%", "25.0%"])
    fill, track = (page.locator(part).first.bounding_box()["width"] for part in (".fill", ".track"))
    assert fill / track == pytest.approx(0.75, abs=0.01)


def test_the_chart_puts_each_lift_on_its_axis(visit):
    page = visit()

    def middle(locator):
        box = locator.bounding_box()
        return box["x"] + box["width"] / 2

    last_tick, zero = page.locator(".axis text").last, middle(page.locator(".zero").first)
    per_point = (middle(last_tick) - zero) / float(last_tick.text_content())
    lifts = [(middle(dot) - zero) / per_point for dot in page.locator(".forest circle").all()]
    assert lifts == pytest.approx([-25, 33.3], abs=0.5)


@pytest.mark.parametrize(
    ("choices", "cases"),
    [
        ({"show": "Every model fails"}, [2]),
        ({"show": "Better with tools"}, [0]),
        ({"show": "Worse with tools"}, [1]),
        ({"show": "Errors"}, [3]),
        ({"show": "Drift", "model": "able"}, []),
        ({"show": "Any failure", "model": "able", "tier": "T1"}, [1]),
    ],
)
def test_the_grid_filters(visit, choices, cases):
    page = visit()
    for name, value in choices.items():
        page.select_option(f"#{name}", value)
    assert ids(page) == [f"case-0{case}" for case in cases]


def test_a_cell_opens_to_its_own_answer(visit):
    page = visit()
    page.get_by_label("case-00, weak with tools: pass").click()
    body = page.locator("#answer-body")
    for words in ("Passed", "Greet.", "It called validate_template", "saw <b v-if>", "<p>hi</p>"):
        expect(body).to_contain_text(words)
    page.get_by_role("dialog").get_by_role("button", name="without tools").click()
    expect(body).to_contain_text("Failed at assertions")
    expect(body.locator(".check.fail pre")).to_have_text(["hello", "<p>hi</p>"])


def test_a_cell_of_several_samples_opens_the_one_that_failed(visit):
    page = visit(make_run({("m", False): "PPP PPP", ("m", True): "PPP PVE"}))
    page.get_by_label("case-01, m with tools: 1/2").click()
    expect(page.locator("#siblings [aria-pressed=true]")).to_contain_text("with tools, sample 1")
    expect(page.locator(".outcome")).to_contain_text("drift: vue")


def test_the_keyboard_is_enough(visit):
    page = visit()
    page.focus("#model")
    for key in ("Tab", "ArrowDown", "End", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog", name="case-01")).to_contain_text("Failed at validate")
    page.keyboard.press("Escape")
    expect(page.get_by_label("case-01, weak without tools")).to_be_focused()


def test_hostile_text_stays_text(visit):
    page = visit(hostile_run())
    page.locator("#grid button").first.click()
    expect(page.locator("#answer-body pre").first).to_contain_text("</script><!--<script><img src=x onerror=alert(1)>")
    expect(page.locator(".board h3")).to_contain_text("<img src=x onerror=alert(1)>")
    assert (page.locator("img, iframe").count(), page.locator("script").count()) == (0, 4)


def test_the_policy_forbids_markup_from_strings(visit):
    page = visit()
    outcome = page.evaluate("() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }")
    assert outcome == "TypeError"
    page.close()
    visit.trouble.clear()


def test_the_theme_follows_the_system_until_it_is_switched(visit):
    page = visit(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")
    page.click("#theme")
    expect(page.locator("body")).to_have_css("background-color", "rgb(247, 247, 244)")


@pytest.mark.parametrize("run", [RUN, hostile_run()], ids=["plain", "long names"])
def test_nothing_overflows_a_phone(visit, run):
    page = visit(run, viewport={"width": 360, "height": 700})
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360
    page.locator("#grid button").last.click()
    assert page.locator("#answer-body").evaluate("body => body.scrollWidth") <= 360


def test_the_figures_need_no_script(visit):
    page = visit(java_script_enabled=False)
    expect(page.locator(".board b").first).to_be_visible()
    expect(page.locator("#explorer")).to_be_hidden()


def test_10000_results_are_drawn_a_page_at_a_time(visit):
    page = visit(make_run({("m", False): "PF" * 2500, ("m", True): "PP" * 2499 + "PV"}))
    page.click("#next")
    expect(page.locator("#count")).to_have_text("Cases 51 to 100 of 5000")
    assert page.locator("*").count() < 1500
    page.fill("#search", " CASE-4999")
    page.locator("#grid button").last.click()
    expect(page.locator(".outcome")).to_contain_text("v-if is Vue")
