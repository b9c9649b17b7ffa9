"""The scorer as an importer uses it."""

import asyncio
import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnevals_core
from bnevals_core import BnEvalsError, SandboxError, Scorer, ToolCall
from bnevals_core.toolsets.engine import EngineTools


def echo(number):
    return "<p>{{ n }}</p>", {"context": {"n": number}, "assertions": [{"type": "renders_contains", "value": 7}]}


def test_importing_starts_nothing_and_prints_nothing():
    program = (
        "import sys, threading, bnevals_core; from bnevals_core import *; assert threading.active_count() == 1;"
        "assert not {'anthropic', 'openai', 'docker', 'pytest'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_every_public_error_is_in_the_one_tree():
    errors = [getattr(bnevals_core, name) for name in bnevals_core.__all__ if name.endswith("Error")]
    assert len(errors) > 5
    assert all(issubclass(error, BnEvalsError) for error in errors)


def test_score_many_is_lazy_and_in_order(scorer):
    scores = itertools.islice(scorer.score_many(map(echo, itertools.count())), 200)
    assert [score.html for score in scores] == [f"<p>{number}</p>" for number in range(200)]


def test_threads_share_one_scorer(scorer):
    with ThreadPoolExecutor(8) as threads:
        pages = list(threads.map(lambda number: scorer.score(*echo(number)).html, range(100)))
    assert pages == [f"<p>{number}</p>" for number in range(100)]


def test_both_forms_work_in_a_running_event_loop():
    async def main():
        async with Scorer(engine="bundled") as scorer:
            return scorer.score(*echo(7)), *await asyncio.gather(scorer.ascore(*echo(7)), scorer.ascore(*echo(8)))

    assert [score.passed for score in asyncio.run(main())] == [True, True, False]


def test_a_closed_scorer_says_so():
    with Scorer(engine="bundled") as scorer:
        pending = [scorer.submit(*echo(number)) for number in range(500)]
    assert all(future.done() for future in pending)
    with pytest.raises(SandboxError, match="closed"):
        scorer.score(*echo(1))


def test_tools_are_really_called(scorer):
    def call(name, /, **arguments):
        result = asyncio.run(EngineTools(scorer.pool).call(ToolCall(name=name, arguments=arguments)))
        return result.is_error, result.text

    assert [tool.name for tool in EngineTools(scorer.pool).listing()] == [
        "validate_template",
        "render_preview",
        "list_directives",
        "check_expression",
    ]
    assert call("render_preview", template="<b>{{ a }}</b>", context={"a": 1}) == (False, "<b>1</b>")
    assert call("validate_template", template='<b v-if="a"></b>')[1].startswith("INVALID")
    assert call("render_preview", template="{{ 'x'.repeat(5000000) }}") == (
        True,
        "The call failed: the output is larger than 4 MiB",
    )
    assert call("no_such_tool")[0]


PIECES = [
    "<p>",
    "</p>",
    "<template ",
    "</template>",
    ">",
    "<",
    '"',
    "{{",
    "}}",
    "@if=",
    "@else",
    '@for="x of xs"',
    "n()",
]
PIECES += [" ", "<table>", "<tr>", "<svg>", "<select>", "<!--", "-->", ":a=", "@click=", "\0", "\ud800", "&", "<form>"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gets_a_verdict(scorer, template):
    then = [{"type": "selector_count", "selector": "p", "count": 1}]
    assertions = [{"type": "renders_excludes", "value": "x"}, {"type": "after_click", "selector": "*", "then": then}]
    score = scorer.score(template, {"context": {"xs": [1, 2]}, "state": {"n": 1}, "assertions": assertions})
    assert score.template == template
    assert score.passed == (score.failed_at is None) == (score.reason is None)


def test_the_pytest_plugin_gives_a_scorer(tmp_path):
    test = f"def test_it(bn_scorer):\n    assert bn_scorer.score(*{echo(7)!r}).passed\n"
    (tmp_path / "test_mine.py").write_text(test, encoding="utf-8")
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, check=False)
    assert b"1 passed" in done.stdout, done.stdout


def test_a_forked_child_is_told_to_make_its_own_and_leaves_ours_alone():
    program = f"""if True:
        import os, sys
        from bnevals_core import RefusedError, Scorer
        scorer = Scorer(engine="bundled")
        scorer.score(*{echo(7)!r})
        if os.fork() == 0:
            try:
                scorer.score(*{echo(7)!r})
            except RefusedError:
                with Scorer(engine="bundled") as own:
                    print(own.score(*{echo(7)!r}).passed, flush=True)
            sys.exit()
        os.wait()
        print(scorer.score(*{echo(7)!r}).passed)
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120, check=True)
    assert done.stdout.split() == [b"True", b"True"]
