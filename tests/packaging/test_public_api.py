"""The public names, and the page that documents them."""

import re
import shlex
import sys

import bnevals_core
from support.corpora import GREETING_ANSWER, greeting, write_files
from support.distributions import ROOT, call
from support.strict_servers import OllamaServer

PAGE = (ROOT / "docs/library.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)

# Others import these, so taking one away breaks them.
RELEASED = """
ActionAssertion Assertion BaseUrl BnEvalsError Case Comparison Conversation Corpus CorpusError Count EngineError
Envelope FinalError HttpProvider JsonValue Mismatch ModelInfo ModelUnavailableError Name NoSandboxError Plan
PluginError Progress Provider ProviderError ProviderOptions RefusedError Reply Result Rubric Run SandboxError Score
Scorer SearchText Stop Summary TemporaryError Text TextSearch Tool ToolCall ToolReply ToolResult ToolResults Turn
Usage UserMessage Verdict arun collapse_space compare hookimpl json_type load_corpus load_run merge render_report
requests rescore run same_json show sign summarize verify write_report
"""


def test_no_released_name_is_gone():
    assert set(RELEASED.split()) - set(bnevals_core.__all__) == set()


def test_each_public_name_can_be_imported():
    assert [name for name in bnevals_core.__all__ if not hasattr(bnevals_core, name)] == []


def test_each_public_name_is_documented():
    pages = PAGE + (ROOT / "docs/plugins.md").read_text(encoding="utf-8")
    quoted = re.findall(r"`(\w+)[`(.]", pages)
    imported = re.findall(r"\w+", " ".join(re.findall(r"^from bnevals_core import (.*)", pages, re.MULTILINE)))
    assert set(bnevals_core.__all__) - {*quoted, *imported} == set()


def test_the_page_has_the_real_exception_tree():
    documented = dict(re.findall(r"^\| `(\w+Error)` \| `(\w+)` \|", PAGE, re.MULTILINE))
    errors = [getattr(bnevals_core, name) for name in bnevals_core.__all__ if name.endswith("Error")]
    assert documented == {error.__name__: error.__base__.__name__ for error in errors}


def test_the_examples_run_in_order(tmp_path):
    with OllamaServer([GREETING_ANSWER], models=["qwen3"]) as server:
        script = "\n".join(EXAMPLES).replace("http://localhost:11434", server.url)
        assert server.url in script
        files = {"prompts/greeting.json": greeting(), "fixtures/greeting.html": GREETING_ANSWER, "page.py": script}
        write_files(tmp_path, files)
        done = call(sys.executable, "page.py", cwd=tmp_path)
    assert "ollama:qwen3 tools 1.0 1.0" in done.stdout
    assert "assertions[0]" in done.stdout.splitlines()[-1]
    assert (tmp_path / "report.html").is_file()
    assert done.stderr == ""


def test_the_pytest_example(tmp_path, sandbox):
    (example,) = (example for example in EXAMPLES if "bn_scorer" in example)
    (command,) = re.findall(r"^pytest .*", PAGE, re.MULTILINE)
    chosen = f"def test_the_sandbox(bn_scorer):\n    assert bn_scorer.sandbox.name == {sandbox!r}\n"
    write_files(tmp_path, {"test_page.py": example + chosen})
    arguments = shlex.split(f"{command} --bn-sandbox {sandbox}")
    assert "2 passed" in call(sys.executable, "-m", *arguments, cwd=tmp_path).stdout
