"""Prints how long a person waits in the workbench, as Chromium sees it.

    python -m benchmarks.workbench                 corpora of 100 and 1,000 cases
    python -m benchmarks.workbench --cases 10

Each click is the last action of a model-written case of ten steps. Its wait ends when the new picture is drawn, and the
findings' wait when they are those of the changed case. The aims are 300 ms and 3 s.
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from tests.support.workbench import Author, chromium, serving

CLICKS = 5
CASE = """\
id: {id}
tier: T{tier}
author: model
prompt: List the tasks, each with a button Remove. Add adds the text of New task. A status reads like "2 left".
{data}
steps:
  - {{type: selector_count, selector: {{role: listitem}}, count: 2}}
  - {{type: after_type, selector: {{label: New task}}, value: Pay rent}}
  - {{type: after_click, selector: {{role: button, name: Add}}}}
  - {{type: selector_text, selector: {{role: status}}, value: 3 left}}
  - {{type: selector_value, selector: {{label: New task}}, value: ""}}
  - {{type: after_click, selector: {{role: button, name: Remove, within: {{role: listitem, text: Milk}}}}}}
  - {{type: selector_text, selector: {{role: status}}, value: 2 left}}
  - {{type: after_type, selector: {{label: New task}}, value: Call Sam}}
  - {{type: selector_visible, selector: {{role: listitem, text: Pay rent}}}}
  - {{type: selector_visible, selector: {{role: listitem, text: Milk}}, value: false}}
"""
MARKUP = """\
<label>New task <input :value="draft()" @input="draft.set($el.value)" /></label>
<button @click="add()">Add</button>
<ul><template @for="task of tasks(); track task">
  <li>{{ task }} <button @click="drop(task)">Remove</button></li>
</template></ul>
<p role="status">{{ tasks().length }} left</p>
"""
ADD = "() => { tasks.set([...tasks(), draft()]); draft.set('') }"
DROP = "(one) => tasks.set(tasks().filter((task) => task !== one))"
KINDS = {
    "template": (
        f'state: {{tasks: [Tea, Milk], draft: ""}}\nfunctions:\n  add: {{js: "{ADD}"}}\n  drop: {{js: "{DROP}"}}',
        MARKUP,
    ),
    "app": (
        "kind: app\ncontext: {first: [Tea, Milk]}",
        f"""<div id="app">{MARKUP}</div><script type="module">
import {{ hydrate, signal }} from '@basenative/runtime';
import {{ first }} from 'data';
const [tasks, draft] = [signal(first), signal('')];
hydrate(document.getElementById('app'), {{ tasks, draft, add: {ADD}, drop: {DROP} }});
</script>""",
    ),
}
# Timed in the page, so that the driver's round trips do not count, and without polling, which would take a core's time.
TIME_A_CLICK = """async () => {
  let wake = () => {};
  new MutationObserver(() => wake()).observe(document.body, { attributes: true, childList: true, subtree: true });
  const until = async (css) => { while (!document.querySelector(css)) await new Promise((done) => (wake = done)) };
  const start = performance.now();
  document.querySelector('[aria-label="Click button “Add”"]').click();
  await Promise.resolve();
  await until('.facts[aria-busy="false"]');
  await document.querySelector('.picture img').decode();
  await new Promise(requestAnimationFrame);
  const picture = performance.now() - start;
  await until('.findings[aria-busy="false"]');
  return [picture, performance.now() - start];
}"""


def write_corpus(folder: Path, count: int) -> None:
    for name in ("prompts", "fixtures"):
        (folder / name).mkdir()
    for number in range(count):
        kind = list(KINDS)[number % 2]
        (data, answer), case_id = KINDS[kind], f"{kind}-{number // 2}"
        (folder / f"prompts/{case_id}.yaml").write_text(CASE.format(id=case_id, tier=1 + number % 5, data=data))
        (folder / f"fixtures/{case_id}.html").write_text(answer)


def time_clicks(author: Any, kind: str) -> str:
    author.page.get_by_role("link", name=f"{kind}-0").click()
    author.page.get_by_role("heading", name=f"{kind}-0").wait_for()
    waits = []
    for _ in range(CLICKS):
        author.page.locator('[data-step="9"]').click()
        author.checked()
        waits.append(author.page.evaluate(TIME_A_CLICK))
        author.button("Undo").click()
        author.page.locator('[data-step="10"]').wait_for(state="detached")
    pictures, findings = zip(*waits, strict=True)
    return (
        f"picture {median(pictures):.0f} ms (worst {max(pictures):.0f}), "
        f"findings {median(findings) / 1000:.1f} s (worst {max(findings) / 1000:.1f})"
    )


def measure(browser: Any, count: int) -> None:
    with tempfile.TemporaryDirectory() as place:
        write_corpus(Path(place), count)
        start = time.perf_counter()
        with serving(Path(place)) as address:
            author: Any = Author(browser.new_page(viewport={"width": 1440, "height": 900}))  # type: ignore[no-untyped-call]
            author.page.goto(f"{address}#case=template-0.yaml")
            author.page.get_by_role("link", name="template-0").wait_for()
            listed = time.perf_counter() - start
            author.settled()
            print(
                f"{count} cases: listed after {listed:.1f} s, first picture after {time.perf_counter() - start:.1f} s"
            )
            for kind in KINDS:
                print(f"    {kind}: {time_clicks(author, kind)}")
            author.page.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, nargs="+", default=[100, 1000])
    counts = parser.parse_args().cases
    with chromium() as browser:
        for count in counts:
            measure(browser, count)


if __name__ == "__main__":
    main()
