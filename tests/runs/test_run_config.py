"""The config file: what it can hold, what wins over it, and what is said of a mistake in it."""

import json
import tomllib
from pathlib import Path

import jsonschema
import pytest

from bnevals_core import RefusedError
from bnevals_core.runs.config import config_schema, load_plan
from support.cli import bn_evals
from support.project import RIGHT, spec
from support.strict_servers import ChatServer

EXAMPLE = Path(__file__).parents[2] / "examples/experiment/bn-evals.toml"
CONFIG = """
samples = 5
corpus = "cases"
out = ["out.md"]
engine = "../packages"
num_ctx = 4096
prices = { warm = [1, 2] }
options.ollama = { think = true, temperature = 1 }
models = ["openai:gpt-4o", { model = "ollama:m", label = "warm", options = { seed = 1 } }]
arms = ["plain", { name = "docs", docs = "llms.txt" }, { name = "own", server = "node bin.js", framework = "vue" }]
sandbox = "bubblewrap"
"""


@pytest.fixture
def config(project):
    project.write({"sub/bn-evals.toml": CONFIG})
    return "sub/bn-evals.toml"


def test_the_file_in_the_folder_drives_a_whole_run_and_flags_win(project):
    with ChatServer([RIGHT]) as server:
        lines = [
            *("\ufeffsamples = 5", 'out = ["out.json"]', "temperature = 0.5"),
            *("[[models]]", f'model = "{spec(server)}"', 'label = "ours, warm"'),
            *("[[arms]]", 'name = "plain"', "[[arms]]", 'name = "llms-txt"', 'docs = "llms.txt"'),
        ]
        project.write({"bn-evals.toml": "\r\n".join(lines), "llms.txt": "A lesson."})
        done = bn_evals("--samples", 1, "--arms", "llms-txt,reference")
    assert done.returncode == 0
    runs = project.json("out.json")["runs"]
    assert [(arm["model"], arm["arm"]) for arm in runs] == [("ours, warm", "llms-txt"), ("ours, warm", "reference")]
    assert [request.body["temperature"] for request in server.asked] == [0.5, 0.5]


def test_paths_are_relative_to_the_file(config):
    plan = load_plan(config, run_dir="run")
    assert plan.corpus == Path("sub/cases")
    assert plan.out == [Path("sub/out.md")]
    assert Path(plan.engine).resolve() == Path("packages").resolve()
    assert plan.arms[1].docs == Path("sub/llms.txt")
    assert plan.arms[2].base == Path("sub")
    assert plan.run_dir == Path("run")


def test_names_choose_among_the_files_models_and_arms(config):
    plan = load_plan(config, models=["warm"], arms=["own", "tools"])
    assert [model.options for model in plan.model_specs] == [{"seed": 1}]
    assert [arm.server for arm in plan.arm_specs] == ["node bin.js", None]
    assert plan.provider_flags == {"num_ctx": 4096}
    assert [arm.name for arm in load_plan(config, mcp_delta=False).arm_specs] == ["plain"]


def test_the_files_settings_for_models_that_are_not_chosen_are_left_out(config):
    plan = load_plan(config, models=["openai:gpt-4o"])
    assert plan.provider_flags == {}
    assert plan.options == {}
    assert plan.prices == {}


def test_a_flag_wins_over_a_providers_option_in_the_file(config):
    plan = load_plan(config, temperature=0, options={"ollama": {"num_thread": 1}})
    assert plan.options == {"ollama": {"think": True, "num_thread": 1}}


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("samples = ", "is not valid TOML.*line 1"),
        ("samples = 0", "samples: should be greater than 0"),
        ("samples = true", "samples: should be a whole number"),
        ("max-tokens = 5", "Did you mean max_tokens"),
        ('out = "a.md"', "out: should be a list"),
        ("corpus = 5", "corpus: should be a path"),
        ('[[arms]]\nname = "a"\ndoc = "b"', r"(?s)arms\[0\]\.doc: is not a known field.*Did you mean docs"),
        ('[[arms]]\nname = "a"\nsamples = 3', "Put samples above the first table"),
        ('[[models]]\nlabel = "a"', r"models\[0\]\.model: is missing"),
        ('[[models]]\nmodel = "a:b"\nlabel = "\\u001b[2J"', "should be one line"),
        ("min_lift = { tools = 10 }", "min_lift.tools: should be less than or equal to 1"),
        ("a = " + "[" * 5000, "is not valid TOML"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named_with_its_file_and_place(project, text, told):
    project.write({"my.toml": text + "\n"})
    with pytest.raises(RefusedError, match=told) as refusal:
        load_plan("my.toml", models=["a:b"], samples=1)
    assert str(refusal.value).startswith("my.toml: ")


def test_the_schema_takes_what_the_loader_takes(project):
    schema = json.loads(bn_evals("--config-schema").stdout)
    assert schema == config_schema()
    for text in (CONFIG, EXAMPLE.read_text("utf-8")):
        jsonschema.validate(tomllib.loads(text), schema)
    for wrong in ({"sampels": 1}, {"samples": 0}, {"arms": [{"docs": "a"}]}, {"min_pass_rate": 80}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, schema)


def test_the_example_runs(project):
    done = bn_evals("--config", EXAMPLE, "--dry-run")
    assert "--- before every prompt, hints ---\nBaseNative is plain HTML" in done.stdout
    assert "qwen3, thinking: 15 requests" in done.stdout


def test_a_flag_wins_over_a_models_own_option_in_the_file(config):
    assert load_plan(config, seed=2, models=["warm"]).model_specs[0].options == {}
    assert load_plan(config, options={"ollama": {"seed": 2}}).model_specs[1].options == {}


def test_a_flag_that_would_make_two_labels_the_same_model_is_refused(project):
    models = [f'{{ model = "a:b", label = "at {heat}", options = {{ temperature = {heat} }} }}' for heat in (0, 1)]
    project.write({"my.toml": f"models = [{', '.join(models)}]"})
    with pytest.raises(RefusedError, match="at 0 and at 1 differ only in temperature"):
        load_plan("my.toml", temperature=0.5)


@pytest.mark.parametrize("named", [["qwen3", "thinking", "qwen3"], ["qwen3, thinking", "qwen3"]])
def test_a_label_with_a_comma_can_be_chosen(named):
    assert [model.label for model in load_plan(EXAMPLE, models=named).model_specs] == ["qwen3, thinking", "qwen3"]


@pytest.mark.parametrize("label", ["8\xa0B", "\U0001f469\u200d\U0001f527", "\u601d\u8003\u3000on"])
def test_a_label_may_hold_any_visible_text(project, label):
    project.write({"my.toml": f'models = [{{ model = "a:b", label = "{label}" }}]'})
    assert load_plan("my.toml").model_specs[0].label == label
