"""The workbench's page, in a real Chromium. The cases are model-written."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from bnevals_core.corpus.reading import read_fields
from support.workbench import Author, chromium

pytestmark = pytest.mark.browser

AXE = Path(__file__).parents[2] / "sandbox/node_modules/axe-core/axe.min.js"
COUNTER = """\
id: counter
tier: T3  # signals
author: model
prompt: Show the count as a status. The button Add adds step to it.
context: {step: 2}
state: {count: 3}
steps:
  # At first.
  - { type: selector_text, selector: { role: status }, value: "3" }
"""
RIGHT = '<output>{{ count() }}</output> <button @click="count.set(count() + step)">Add</button>'
ADD = {"type": "after_click", "selector": {"role": "button", "name": "Add"}}


def status(value):
    return {"type": "selector_text", "selector": {"role": "status"}, "value": value}


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def author(browser, bench):
    """The page may throw nothing, and ask for nothing but its own server's files."""
    page, trouble = browser.new_page(viewport={"width": 1440, "height": 900}), []
    page.on("pageerror", trouble.append)
    page.on("request", lambda asked: asked.url.startswith((bench.address, "data:")) or trouble.append(asked.url))
    page.on("dialog", lambda dialog: (dialog.type == "beforeunload" or trouble.append(dialog.message), dialog.accept()))
    yield Author(page)
    page.context.close()
    assert trouble == []


@pytest.fixture
def counter(author, bench):
    file = bench.add("counter.yaml", COUNTER, RIGHT)
    author.page.goto(f"{bench.address}#case=counter.yaml")
    author.settled()
    return file


def test_a_template_case_is_made_by_pointing_and_ticking(author, bench):
    author.page.goto(bench.address)
    author.start("basket")
    author.write("Prompt", "List the items, each with a button Remove. A status reads like 2 left.")
    author.write(
        "Data",
        "state:\n  items: [Tea, Milk]  # two\n"
        "functions:\n  drop:\n    js: (one) => items.set(items().filter((item) => item !== one))",
    )
    row = '<li>{{ item }} <button @click="drop(item)">Remove</button></li>'
    author.write(
        "Your answer",
        f'<ul><template @for="item of items(); track item">{row}</template></ul>'
        f"<output>{{{{ items().length }}}} left</output>",
    )
    author.use("Click button “Remove” in list item with “Milk”")
    expect(author.page.locator(".facts :checked")).to_have_count(0)
    author.tick("status reads", "list item with “Milk” is not shown")

    author.button("+ Hidden variant").click()
    author.write("Data of hidden variant 1", "state:\n  items: [Figs, Rice, Oats]")
    expect(author.page.locator(".why.proposed")).to_have_count(3)
    expect(author.page.get_by_role("region", name="Live answer").locator("img")).to_be_visible()
    author.button("Confirm all").click()
    author.settled()

    file = bench.folder / "prompts/basket.yaml"
    rice = {"role": "listitem", "text": "Rice"}
    assert read_fields(file)["hidden"][0]["steps"] == [
        {"type": "after_click", "selector": {"role": "button", "name": "Remove", "within": rice}},
        status("2 left"),
        {"type": "selector_visible", "selector": rice, "value": False},
    ]
    assert "  items: [Tea, Milk]  # two\n" in file.read_text()
    assert bench.call("score", name="basket.yaml")["passed"]


def test_an_app_takes_typing_keys_choices_waits_and_reloads(author, bench):
    app = """<label>Name <input></label>
    <label>Size <select><option>S</option><option value="l">Large</option></select></label>
    <label><input type="checkbox"> Gift</label> <p role="status"></p><script type="module">
    const show = () => (document.querySelector('p').textContent = localStorage.getItem('name') ?? 'nobody'); show();
    const keep = ({ value }) => setTimeout(() => show(localStorage.setItem('name', value)), 250);
    addEventListener('keydown', ({ key, target }) => key === 'Enter' && keep(target));
    </script>"""
    file = bench.add("order.yaml", "id: order\ntier: T4\nkind: app\nauthor: model\nprompt: x\nsteps: []\n", app)
    author.page.goto(f"{bench.address}#case=order.yaml")
    author.type("field “Name”", "Ada", "Enter")
    author.use("Wait")
    author.tick("status reads “Ada”")
    author.page.get_by_label("Choose in select “Size”").select_option("Large")
    author.settled()
    author.use("Tick checkbox “Gift”")
    author.page.keyboard.press("Escape")
    author.use("Reload")
    author.page.locator('[aria-label="Click status"]').click(button="right")
    author.tick("status reads “Ada”")
    name = {"label": "Name"}
    assert read_fields(file)["steps"] == [
        {"type": "after_type", "selector": name, "value": "Ada"},
        {"type": "after_press", "selector": name, "key": "Enter"},
        {"type": "after_wait", "ms": 300},
        status("Ada"),
        {"type": "after_select", "selector": {"role": "combobox", "name": "Size"}, "value": "Large"},
        {"type": "after_check", "selector": {"role": "checkbox", "name": "Gift"}, "value": True},
        {"type": "after_press", "key": "Escape"},
        {"type": "after_reload"},
        status("Ada"),
    ]


def test_a_finding_opens_its_copy_and_a_tick_ends_it(author, counter):
    author.use("Click button “Add”")
    finding = author.checked().get_by_role("listitem").filter(has_text="@click").first
    finding.get_by_role("button", name="Open the copy").click()
    expect(author.page.locator(".other del")).to_contain_text("count.set")
    author.tick("status reads “5”")
    expect(author.checked()).to_contain_text("no longer a finding")


def test_steps_are_recorded_changed_moved_deleted_and_undone_by_keyboard(author, counter):
    def press(*keys):
        for key in keys:
            author.page.keyboard.press(key)
            author.page.evaluate("new Promise((done) => setTimeout(done))")
            author.settled()
        return read_fields(counter)["steps"]

    assert press("Alt+5", "Tab", "Enter", "Alt+6", "Space") == [status("3"), ADD, status("5")]
    assert press("Alt+7", "ArrowDown", "Enter", "Control+a", "7", "Enter") == [status("3"), ADD, status("7")]
    expect(author.page.locator(".why.proposed")).to_contain_text("5")
    assert press("Alt+ArrowUp") == [status("3"), status("7"), ADD]
    assert press("ArrowUp", "Delete") == [status("7"), ADD]
    assert press(*["Control+z"] * 5, "Control+Shift+z") == [status("3"), ADD]
    press("Control+z")
    assert counter.read_text() == COUNTER


def test_an_undo_is_not_called_saved_until_it_is(author, counter):
    author.use("Click button “Add”")
    author.page.route("**/save", lambda route: None)
    author.button("Undo").click()
    assert author.page.locator(".saving").inner_text() == "Saving…"


def test_the_editors_take_text_key_by_key(author, bench, counter):
    for name, text in (("Data", "state:\ncount: 4"), ("Your answer", f"<div><p>{RIGHT}</p></div>")):
        author.editor(name).click()
        author.page.keyboard.press("ControlOrMeta+a")
        author.page.keyboard.press("Delete")
        author.page.keyboard.type(text)
    author.settled()
    assert read_fields(counter)["state"] == {"count": 4}
    assert (bench.folder / "fixtures/counter.html").read_text() == text


def test_the_first_option_after_a_placeholder_can_be_chosen(author, counter):
    options = "<option disabled selected>Choose</option><option>Small</option><option>Large</option>"
    author.write("Your answer", f'{RIGHT}<select aria-label="Size">{options}</select>')
    author.page.get_by_label("Choose in select “Size”").press("ArrowDown")
    author.settled()
    assert read_fields(counter)["steps"][-1]["value"] == "Small"


def test_a_signal_can_be_set(author, counter):
    author.page.get_by_label("Set a signal").select_option("count")
    author.page.get_by_label("value", exact=True).fill("9")
    author.use("Change")
    author.tick("status reads “9”")
    assert read_fields(counter)["steps"][1:] == [{"type": "after_set", "signal": "count", "value": 9}, status("9")]


def test_outside_edits_are_followed_and_never_overwritten(author, bench, counter):
    (bench.folder / "fixtures/counter.html").write_text(RIGHT.replace("Add", "Plus"))
    expect(author.button("Click button “Plus”")).to_be_attached()
    counter.write_text(COUNTER + "oops: [\n")
    expect(author.page.locator(".part.file .problems")).to_contain_text("not valid YAML")
    counter.write_text(COUNTER)

    author.write("Data", "state: {count: ")
    expect(author.page.locator(".part.data .problems")).to_contain_text("Not saved yet")
    counter.write_text(theirs := COUNTER.replace("count: 3", "count: 8"))
    author.page.keyboard.insert_text("4}")
    expect(author.page.get_by_role("alert")).to_contain_text("changed in another editor")
    assert counter.read_text() == theirs
    author.use("Save mine")
    assert read_fields(counter)["state"] == {"count": 4}


def test_a_lost_connection_loses_nothing(author, counter):
    author.page.route("**/save", lambda route: route.abort())
    with author.page.expect_event("requestfailed"):
        author.write("Prompt", "Typed with no server.")
    author.page.unroute("**/save")
    author.page.reload()
    expect(author.editor("Prompt")).to_have_text("Typed with no server.")
    author.settled()
    assert read_fields(counter)["prompt"] == "Typed with no server."


def test_nested_assertions_in_json_open_and_can_be_duplicated_as_steps(author, bench):
    case = read_fields(Path("a.yaml"), COUNTER) | {"assertions": [ADD | {"then": status("5")}]}
    del case["steps"]
    original = bench.add("counter.json", json.dumps(case), RIGHT)
    author.page.goto(f"{bench.address}#case=counter.json")
    expect(author.page.locator(".nested").get_by_role("img", name="holds")).to_be_visible()
    author.button("Duplicate").click()
    author.page.keyboard.press("Enter")
    expect(author.page.get_by_role("heading", level=1)).to_have_text("counter-2")
    author.use("Turn into steps")
    copy = read_fields(bench.folder / "prompts/counter-2.yaml")
    assert (copy["steps"], "assertions" in copy, copy["author"]) == ([ADD, status("5")], False, "model")
    assert json.loads(original.read_text()) == case
    expect(author.page.get_by_role("navigation")).to_contain_text("2/20")


def test_a_reply_is_not_recorded_for_a_prompt_that_changed_after_it_was_copied(author, bench, counter):
    author.use("Ask a chat")
    author.use("Copy")
    counter.write_text(COUNTER.replace("Show the count", "Print the count"))
    expect(author.page.get_by_label("The exact prompt")).to_contain_text("Print the count")
    author.page.get_by_label("Record it").check()
    author.page.get_by_label("The recording's name").fill("late")
    author.editor("The reply").fill(f"<div>{RIGHT}</div>")
    author.use("Record and score")
    assert "has changed" in author.page.get_by_label("The reply's score").inner_text()
    assert not (bench.folder / "recordings/late.jsonl").exists()


def test_what_is_pasted_stays_text(author, counter):
    marked = '<img src="pasted.png" onerror="alert(1)"><b id="pasted">x</b>'
    author.write("Prompt", marked)
    author.write("Your answer", f"{RIGHT}{marked}<p>{marked.replace('<', '&lt;')}</p>")
    author.tick("onerror")
    author.button("Ask a chat").click()
    expect(author.page.get_by_label("The exact prompt")).to_contain_text(marked)
    author.editor("The reply").fill(f"```html\n<output>{marked.replace('<', '&lt;')}</output>{marked}\n```")
    author.button("Score").click()
    expect(author.page.get_by_label("The reply's score")).to_contain_text("It fails")
    author.use("Show it beside mine")
    expect(author.page.locator(".other img")).to_be_visible()
    expect(author.page.locator('#pasted, img:not([src^="data:"], .cm-widgetBuffer)')).to_have_count(0)


def test_axe_finds_nothing_in_light_or_dark(author, counter):
    author.checked()
    author.page.evaluate(AXE.read_text())
    for scheme in ("light", "dark"):
        author.page.emulate_media(color_scheme=scheme)
        found = author.page.evaluate("axe.run({ runOnly: ['wcag2a', 'wcag2aa'], preload: false })")["violations"]
        assert [(one["id"], [node["html"] for node in one["nodes"]]) for one in found] == []
