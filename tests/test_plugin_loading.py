"""Third parties' plugins, sound and not."""

import json

import pytest

from support.cli import bn_evals

LINE = json.dumps({"case": {"assertions": [{"type": "renders_contains", "value": "x"}]}, "template": "x"})


def install(folder, name, source):
    """Put a distribution with one plugin where Python finds it."""
    info = folder / f"{name}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n", encoding="utf-8")
    (info / "entry_points.txt").write_text(f"[bnevals]\n{name} = {name}\n", encoding="utf-8")
    (folder / f"{name}.py").write_text(source, encoding="utf-8")
    return {"PYTHONPATH": str(folder)}


@pytest.mark.parametrize(
    "source",
    [
        "raise RuntimeError('boom')",
        "raise SystemExit('boom')",
        "import bnevals_core\n@bnevals_core.hookimpl\ndef bnevals_providers(): raise RuntimeError('boom')",
    ],
)
def test_a_broken_plugin_is_named_and_stops_only_what_needs_it(tmp_path, source):
    env = install(tmp_path, "faulty", source)
    listing = bn_evals("plugins", env=env)
    assert (listing.returncode, "faulty 1.0" in listing.stdout, "BROKEN" in listing.stdout) == (1, True, True)
    assert json.loads(bn_evals("score", stdin=LINE, env=env).stdout)["passed"]
    assert "boom" in bn_evals("score", stdin=LINE.replace("renders_contains", "its_type"), env=env).stdout


def test_two_plugins_that_claim_one_name_are_an_error(tmp_path):
    source = (
        "import bnevals_core\nfrom bnevals_assertions.text.bnevals_text import RendersContains\n"
        "@bnevals_core.hookimpl\ndef bnevals_assertions(): return [RendersContains]"
    )
    env = install(tmp_path, "rival", source)
    listing = bn_evals("plugins", env=env)
    assert (listing.returncode, "claimed by rival and text" in listing.stdout) == (1, True)
    assert "claimed by" in json.loads(bn_evals("score", stdin=LINE, env=env).stdout)["error"]


def test_our_own_plugins_all_load():
    listing = bn_evals("plugins")
    assert (listing.returncode, "openaiCompatible" in listing.stdout) == (0, True)
