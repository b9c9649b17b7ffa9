"""A user's project folder with model-written cases, and the two ways to run it."""

import json
import re
import subprocess

from bnevals_core import Plan, run
from support.cli import PROGRAM, bn_evals
from support.corpora import greeting, write_files
from support.model_server import Say

RIGHT = "<p>{{ name }}</p>"
WRONG = "<p>nobody</p>"
VUE = '<p v-if="name">{{ name }}</p>'


def spec(server, name="m"):
    return f"openaiCompatible:{name}@{server.url}"


def case_number(request):
    return int(re.search(r"Case (\d+)", request.prompt)[1])


def validate(template):
    return Say(calls=[("validate_template", {"template": template})])


def careful(request):
    """A model that checks a Vue draft when it can, and gets the odd cases wrong when it cannot."""
    if request.tools:
        return RIGHT if request.results else validate(VUE)
    return WRONG if case_number(request) % 2 else RIGHT


def outcomes(finished):
    return [result.outcome for result in finished.results]


def essence(finished):
    """All of a run's results but their timing and the ids that a server makes up."""
    return [
        (
            *(result.model, result.tools, result.id, result.sample, result.prompt),
            *(result.score, result.first_draft_drift),
            [(step.turn.text, step.turn.usage, [answer.text for answer in step.results]) for step in result.exchanges],
        )
        for result in finished.results
    ]


class Project:
    """Starts with one case. A server stands for its model `m`."""

    def __init__(self, root, scorer):
        self.root, self.scorer = root, scorer
        self.cases(1)

    def cases(self, count, **changes):
        for number in range(count):
            fields = {"id": f"c{number:02}", "prompt": f"Case {number}: show the name in a paragraph.", **changes}
            self.write({f"prompts/c{number:02}.json": greeting(**fields)})

    def write(self, files):
        write_files(self.root, files)

    def run(self, *models, **plan):
        names = [model if isinstance(model, str | dict) else spec(model) for model in models]
        return run(Plan(models=names, **plan), scorer=self.scorer)

    def cli(self, model, *arguments, **settings):
        return bn_evals("--models", model if isinstance(model, str) else spec(model), *arguments, **settings)

    def start(self, server, *arguments, **settings):
        command = [*PROGRAM, "--models", spec(server), *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(command, **pipes | settings)

    def json(self, name):
        return json.loads((self.root / name).read_bytes())

    def stored(self):
        """Every byte in the folder, as text."""
        return "".join(path.read_text("utf-8", "replace") for path in self.root.rglob("*") if path.is_file())

    def install_plugin(self, name, source):
        """Gives the environment in which the plugin is installed."""
        self.write(
            {
                f"site/{name}.py": source,
                f"site/{name}-1.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
                f"site/{name}-1.dist-info/entry_points.txt": f"[bnevals]\n{name} = {name}\n",
            }
        )
        return {"PYTHONPATH": str(self.root / "site")}
