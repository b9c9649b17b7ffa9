"""What the results page holds, and how it stays small. No browser is needed."""

import base64
import html
import random
import re
import tracemalloc
import zlib
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnevals_core import render_report
from bnevals_core.model.conversation import ToolCall, ToolResult
from bnevals_core.model.result import Attempt
from bnevals_core.model.score import Score
from bnevals_core.reports import page_packs
from bnevals_core.reports.outline import Outline
from bnevals_core.reports.output import report_pieces
from bnevals_core.reports.page_packs import PROSE, content_digest, shortened
from bnevals_core.store.results import LazyList
from bnevals_core.store.run import ModelEntry
from support.made_runs import BUNDLED, answer, exchange, make_run
from support.page_runs import PICTURE, RIGHT, SCORES, full_run, packs_in, told, with_cases

PAGE = render_report(full_run((False, True, "docs"), cases=10), "html")


def noise(size, seed):
    """Text that hardly compresses."""
    return base64.b64encode(random.Random(seed).randbytes(size * 3 // 4)).decode("ascii")


def texts_in(page):
    packs = packs_in(page)
    return [text for pack in packs.values() if "texts" in pack for text in pack["texts"]] + packs["shared"]


def one_model(answers, **more):
    return make_run({("m", False): [[one] for one in answers]}, **more)


def test_every_table_and_notice_is_on_the_page():
    outline, words = Outline.of(full_run((False, True, "docs"), cases=10)), html.unescape(PAGE)
    titles = [table.title for key, table in outline.tables.items() if key not in ("rates", "gaps")]
    notes = [note for table in outline.tables.values() for note in table.notes]
    details = [notice.detail for notice in [*outline.caveats, *outline.advice, *outline.findings]]
    assert [one for one in [*titles, *notes, *details] if one not in words] == []


@pytest.mark.parametrize("term", ["MCP", "Arm", "Sample", "Tier", "pass@3", "Lift", "strict", "Drift", "hydrate"])
def test_the_terms_are_explained(term):
    assert any(term in defined for defined in re.findall(r"<dt[^>]*>([^<]*)</dt>\s*<dd>", PAGE))


def test_every_link_to_a_section_has_its_target():
    assert set(re.findall(r'href="#([\w-]+)"', PAGE)) - set(re.findall(r' id="([\w-]+)"', PAGE)) == set()


def test_instructions_for_the_operator_come_after_the_results():
    before, after = render_report(one_model("PE", engine=BUNDLED), "html").split('<section id="method"')
    assert "--engine" not in before
    assert "--engine" in after


def test_advice_is_among_the_results_and_its_command_after_them():
    before, after = render_report(make_run({("m", False): "P F", ("m", True): "P P"}), "html").split('id="method"')
    assert "Add cases" in before
    assert "bn-evals power" not in before
    assert "bn-evals power" in after


def test_no_address_of_a_server_is_in_the_page_or_its_packs():
    words = "no answer from http://gpu.corp.example:8000/v1 (gpu.corp.example, 10.1.2.3)"
    answers = [
        answer("E", error=words),
        answer("P", attempts=[Attempt(kind="doubtful", message=words)]),
        answer("F", score=Score(passed=False, failed_at="generate", reason=words)),
    ]
    model = ModelEntry(label="m", provider="mock", name="m", endpoint="http://gpu.corp.example:8000/v1")
    page = render_report(one_model(answers, models=[model]), "html")
    assert re.findall(r"corp\.example|10\.1\.2\.3", page + str(packs_in(page))) == []


@pytest.mark.parametrize("picture", ["data:image/svg+xml;base64,PHN2Zy8+", "https://x.test/a.png", f'{PICTURE}"'])
def test_only_a_bitmap_is_taken_for_a_screenshot(picture):
    run = one_model([told("right", score=SCORES["right"].model_copy(update={"screenshot": picture}))])
    assert packs_in(render_report(run, "html"))["0"]["answers"][0]["score"]["screenshot"] is None


@pytest.mark.parametrize(
    ("hidden", "shown"),
    [([{"context": {"a": "é"}, "state": {"n": 2}}], ['a = "é"\nn = 2']), ([5, {"state": []}], ["", ""]), (5, [])],
)
def test_the_data_of_hidden_variants_is_revealed_whatever_a_stored_case_holds(hidden, shown):
    pack = packs_in(render_report(with_cases(one_model("P"), hidden=hidden), "html", reveal_hidden=True))["0"]
    assert [pack["texts"][ref] for ref in pack["answers"][0]["variants"]] == shown


def test_a_text_that_many_answers_share_is_stored_at_most_twice():
    reference = noise(8000, 0)
    page = render_report(one_model([answer("P", prompt=reference)] * 500), "html")
    assert texts_in(page).count(reference) == 2


def test_a_small_run_keeps_its_reasoning():
    thought = noise(15_000, 0)
    assert thought in texts_in(render_report(one_model([answer("P", exchanges=[exchange(thought)])]), "html"))


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(page_packs, "BUDGET", page_packs.BUDGET // 25)
    return page_packs.BUDGET


def test_long_reasoning_is_cut_to_the_budget_and_templates_are_not(small_budget):
    templates = [f"{RIGHT * 10}{number}" for number in range(200)]
    answers = [
        told(
            "fixed",
            score=SCORES["fixed"].model_copy(update={"template": template}),
            exchanges=[exchange(f"{noise(30_000, f'{number} {turn}')} The end.") for turn in range(3)],
        )
        for number, template in enumerate(templates)
    ]
    page = render_report(one_model(answers), "html")
    texts = texts_in(page)
    assert small_budget / 4 < len(page) - len(render_report(one_model("P"), "html")) < small_budget * 1.1
    assert set(templates) <= set(texts)
    assert sum("left out here" in text and text.endswith(" The end.") for text in texts) == 600


def test_tool_calls_that_do_not_compress_keep_to_the_budget(small_budget):
    def step(seed):
        result = ToolResult(call=ToolCall(name="render_preview", arguments={}), text=noise(3000, seed))
        return exchange("").model_copy(update={"results": (result,)})

    answers = [answer("P", exchanges=[step(f"{number} {turn}") for turn in range(4)]) for number in range(200)]
    page = render_report(one_model(answers), "html")
    assert len(page) - len(render_report(one_model("P"), "html")) < small_budget * 1.1


def test_screenshots_beyond_the_budget_are_left_out_whole(small_budget):
    pictures = [f"data:image/webp;base64,{noise(10_000, number)}" for number in range(200)]
    answers = [told("right", score=SCORES["right"].model_copy(update={"screenshot": one})) for one in pictures]
    kept = [text for text in texts_in(render_report(one_model(answers), "html")) if text and text.startswith("data:")]
    assert set(kept) < set(pictures)
    assert small_budget * 0.8 < sum(map(len, kept)) < small_budget


def test_memory_does_not_follow_the_size_of_the_conversations():
    run = one_model("P" * 200)
    results = run.results

    def read(number):
        return results[number].model_copy(update={"exchanges": (exchange(f"{number} {'hm ' * 100_000}"),)})

    tracemalloc.start()
    for _ in report_pieces(replace(run, results=LazyList(range(200), read)), "html"):
        pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * 300_000 / 4


@given(st.text("ab <", max_size=600), st.integers(1, 300))
def test_a_shortened_text_says_exactly_how_much_is_missing(text, limit):
    start, *rest = re.split(r"\n\[(\d+) characters .*\]\n", shortened(text, PROSE, limit))
    missing, end = rest or (0, "")
    assert start + text[len(start) : len(start) + int(missing)] + end == text


def repacked(change):
    def pack(found):
        return found[1] + base64.b64encode(change(zlib.decompress(base64.b64decode(found[2])))).decode("ascii")

    return re.sub(r'(id="pack-[\w-]+">)([^<]*)', pack, PAGE).encode("utf-8")


def test_another_zlib_gives_a_page_of_the_same_digest():
    other = repacked(lambda data: zlib.compress(data, 1))
    assert other != PAGE.encode("utf-8")
    pieces = [other[start : start + 1000] for start in range(0, len(other), 1000)]
    assert content_digest(pieces) == content_digest([PAGE.encode("utf-8")])


@pytest.mark.parametrize(
    "change",
    [
        lambda data: zlib.compress(data.replace(b'"validate"', b'"pass"')),
        lambda data: zlib.compress(data) + b"more",
        lambda data: zlib.compress(data)[:-2],
        lambda data: data,
    ],
    ids=["a verdict", "bytes after the end", "cut short", "not compressed"],
)
def test_any_other_change_to_a_pack_changes_the_digest(change):
    assert content_digest([repacked(change)]) != content_digest([PAGE.encode("utf-8")])
