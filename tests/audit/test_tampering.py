"""Every edit to a published run is found and named, whatever the forger does about the signature."""

import random
import shutil

import pytest

from bnevals_core import verify
from support.project import RIGHT
from support.published import Forger, command, error_line, named, place

M, N = "openaiCompatible:m", "openaiCompatible:n"
FAILURE = (M, "plain", "c01", 1)
PASS = (N, "plain", "c02", 0)
WITH_TOOLS = (M, "tools", "c03", 0)


def edit_reply(forger, result=FAILURE):
    forger.edit_line(result, "turn", lambda line: line["exchange"]["turn"].update(text="<p>{{ name }} </p>"))
    return named(result)


def flip_score(forger, result=FAILURE):
    forger.edit_line(result, "score", lambda line: line["score"].update(passed=not line["score"]["passed"]))
    return named(result)


def edit_drift(forger, result=WITH_TOOLS):
    forger.edit_line(result, "score", lambda line: line.update(first_draft_drift=["lit"]))
    return named(result)


def move_assertion(forger):
    forger.remove_reports()
    forger.edit_line(FAILURE, "score", lambda line: line["score"]["assertions"][0].update(hidden=0))
    return named(FAILURE)


def remove_result(forger, result=FAILURE):
    forger.remove(lambda line: place(line) == result)
    return named(result)


def remove_reply(forger, result=FAILURE):
    forger.remove(lambda line: place(line) == result and line["kind"] == "turn")
    return named(result)


def turn_into_error(forger, result=FAILURE):
    error = error_line(forger.of(result)[0])
    forger.remove(lambda line: place(line) == result and line["kind"] == "score")
    forger.add(error)
    return named(result)


def discard(forger, result=FAILURE):
    forger.add(error_line(forger.of(result)[0]) | {"discard": True})
    return named(result)


def repeat_score(forger, result=PASS):
    forger.add(forger.of(result)[-1])
    return named(result)


def answer_again(forger, result=FAILURE):
    """Add a passing reply with its true score, which the journal would take in the place of the first."""
    own = {name: forger.of(result)[-1][name] for name in ("model", "arm", "id", "sample", "request", "scoring")}
    forger.add(*(line | own for line in forger.of(PASS) if line["kind"] != "sent"))
    return named(result)


def add_sample(forger, result=PASS):
    forger.add(*(line | {"sample": 2, "request": "0" * 64} for line in forger.of(result)))
    return named((*result[:3], 2))


def edit_tool_answer(forger):
    forger.edit_line(WITH_TOOLS, "tools", lambda line: line["results"][0].update(text="Write <p>{{ name }}</p>."))
    return named(WITH_TOOLS)


def edit_case(forger):
    forger.edit("cases.json", lambda data: data["cases"]["c01"]["assertions"][0].update(value="nobody"))
    return "case c01"


def edit_case_and_digests(forger):
    forger.edit("cases.json", lambda data: data["cases"]["c02"]["hidden"][0]["assertions"][0].update(value="Al"))
    forger.mend_digests()
    return "case c02"


def hint_in_prompt(forger):
    forger.edit("cases.json", lambda data: data["prompts"]["c03"].update(tools=f"Answer {RIGHT}"))
    forger.mend_digests()
    return "case c03"


def drop_case(forger):
    forger.edit("manifest.json", lambda manifest: manifest["case_ids"].remove("c01"))
    forger.remove(lambda line: line["id"] == "c01")
    return "case c01"


def count_case_twice(forger):
    forger.edit("manifest.json", lambda manifest: manifest["case_ids"].append("c02"))
    return "case_ids"


def drop_model(forger):
    forger.edit("manifest.json", lambda manifest: manifest["models"].pop())
    return N


def drop_arm(forger):
    forger.edit("manifest.json", lambda manifest: manifest.update(arms=manifest["arms"][1:]))
    forger.remove(lambda line: line["arm"] == "plain")
    return "the arm plain"


def pass_off_engine(forger):
    forger.edit("manifest.json", lambda manifest: manifest["engine"].update(name="npm"))
    return "manifest.json, engine"


def hide_stand_ins(forger):
    forger.edit("manifest.json", lambda manifest: manifest["engine"].update(stand_ins=[]))
    return "manifest.json, engine"


def hint_before_prompt(forger):
    forger.edit("manifest.json", lambda manifest: manifest["arms"][1].update(preamble=f"Answer {RIGHT}"))
    forger.mend_digests()
    return "the arm tools"


def edit_report(forger):
    report = forger.folder / "results.md"
    assert "50.0%" in report.read_text("utf-8")
    report.write_text(report.read_text("utf-8").replace("50.0%", "90.0%"), "utf-8")
    return "results.md"


def remove_journal(forger):
    (forger.folder / "journal.jsonl").unlink()
    return "journal.jsonl"


OF_ONE_RESULT = [
    *(edit_reply, flip_score, edit_drift, remove_result, remove_reply),
    *(turn_into_error, discard, repeat_score, answer_again, add_sample),
]
OTHERS = [
    *(edit_tool_answer, edit_case, edit_case_and_digests, hint_in_prompt, drop_case, count_case_twice),
    *(drop_model, drop_arm, pass_off_engine, hide_stand_ins, hint_before_prompt, edit_report, remove_journal),
    move_assertion,
]


def faults_of(done):
    assert done.returncode == 1, done.stdout + done.stderr
    assert "NOT VERIFIED" in done.stdout
    return done.stdout.partition("Does not hold")[2].partition("\n\n")[0]


@pytest.mark.parametrize("tamper", OF_ONE_RESULT + OTHERS)
def test_an_edit_is_named_even_if_the_forger_signs_again(copy, original, tamper):
    forger = Forger(copy)
    name = tamper(forger)
    forger.sign_again(original.forger)
    assert name in faults_of(command("verify", copy))


def test_a_model_under_another_name_is_found(copy, original):
    forger = Forger(copy)
    forger.edit("manifest.json", lambda manifest: manifest["models"][0].update(label="anthropic:famous"))
    forger.write([line | {"model": "anthropic:famous"} if line["model"] == M else line for line in forger.lines()])
    forger.sign_again(original.forger)
    assert "model anthropic:famous: is labelled as another" in faults_of(command("verify", copy))


@pytest.mark.parametrize("seed", range(9))
def test_random_edits_name_just_the_results_that_were_touched(copy, original, seed):
    chance, forger = random.Random(seed), Forger(copy)
    results = sorted({place(line) for line in forger.lines()} - {PASS})
    names = {chance.choice(OF_ONE_RESULT)(forger, result) for result in chance.sample(results, chance.randint(1, 4))}
    if seed % 3 == 1:
        forger.sign_again(original.forger)
    elif seed % 3 == 2:
        (copy / "signature.json").unlink()
    lines = faults_of(command("verify", copy, "--allow-unsigned", "--all")).splitlines()
    assert {line.strip().partition(": ")[0] for line in lines if ", sample " in line} == names


@pytest.mark.parametrize("seed", range(6))
def test_any_changed_byte_is_found(copy, original, seed):
    chance = random.Random(seed)
    name = ["manifest.json", "cases.json", "journal.jsonl", "signature.json", "results.html", "results.csv"][seed % 6]
    data = bytearray((copy / name).read_bytes())
    at = chance.choice([index for index, byte in enumerate(data) if not chr(byte).isspace()])
    data[at] ^= chance.choice([1, 2, 4, 64, 128])
    (copy / name).write_bytes(data)
    assert any(name in str(fault) for fault in verify(copy, original.public).faults)


def test_edits_that_change_no_score_are_named_by_the_signature(copy):
    forger = Forger(copy)
    forger.edit_line(PASS, "turn", lambda line: line["exchange"]["turn"].update(text=f"Gladly.\n```\n{RIGHT}\n```"))
    forger.edit("manifest.json", lambda manifest: manifest.update(created="2020-01-01T00:00:00+00:00"))
    forger.edit("cases.json", lambda data: data["cases"]["c00"].update(tier="T5"))
    (copy / "notes.txt").write_text("Trust me.", "utf-8")
    (copy / "results.xml").unlink()
    faults = faults_of(command("verify", copy))
    assert f"{named(PASS)}: the reply was edited after signing" in faults
    assert "manifest.json, created: the field was edited" in faults
    assert "case c00: the case was edited" in faults
    assert "notes.txt: the file was added" in faults
    assert "results.xml: the file was removed" in faults


def test_a_model_dropped_without_trace_is_named_by_the_signature(copy):
    forger = Forger(copy)
    drop_model(forger)
    forger.remove(lambda line: line["model"] == N)
    assert f"{named((N, 'plain', 'c00', 0))}: the result was removed" in faults_of(command("verify", copy))


@pytest.mark.parametrize("signs_again", [False, True])
def test_an_edited_total_is_named(copy, original, signs_again):
    forger = Forger(copy)
    forger.edit("signature.json", lambda seal: seal["totals"][f"{M} (plain)"].update(passed=8))
    if signs_again:
        forger.sign_again(original.forger, totals=forger.read("signature.json")["totals"])
    faults = faults_of(command("verify", copy))
    assert f"{M} (plain): the signed total is not what the replies give (passed is 4, signed as 8)" in faults
    assert ("signature.json: has been edited" in faults) != signs_again


def test_a_failure_made_an_error_without_trace_is_never_verified(copy, original):
    forger = Forger(copy)
    error = error_line(forger.of(FAILURE)[0])
    remove_result(forger)
    forger.add(error)
    assert named(FAILURE) in faults_of(command("verify", copy))

    forger.remove_reports()
    refused = command("sign", copy, "--key", original.forger)
    assert refused.returncode == 2
    assert named(FAILURE) in refused.stderr
    assert command("sign", copy, "--key", original.forger, "--allow-errors").returncode == 0
    done = command("verify", copy)
    assert done.returncode == 3
    assert f"{named(FAILURE)}: is an error" in done.stdout
    assert "that an error was one" in done.stdout
    assert "another key" in faults_of(command("verify", copy, "--key", original.public))


def test_a_signature_from_another_run_does_not_fit(copy, original, tmp_path):
    other = shutil.copytree(copy, tmp_path / "other")
    (other / "README.md").write_text("Another run.", "utf-8")
    assert command("sign", other, "--key", original.key).returncode == 0
    shutil.copy(other / "signature.json", copy)
    assert "README.md" in faults_of(command("verify", copy, "--key", original.public))


def test_the_public_key_used_as_a_private_one_signs_nothing(copy, original, tmp_path):
    (tmp_path / "public").write_text(original.public, "ascii")
    assert command("sign", copy, "--key", tmp_path / "public").returncode == 0
    assert "another key" in faults_of(command("verify", copy, "--key", original.public))
