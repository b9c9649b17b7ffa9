"""Extraction. The examples are model-written; real-replies.jsonl holds small models' replies, model-labelled."""

import json
import random
from pathlib import Path

import pytest

from bnevals_core.scoring.extraction.extract import extract, extraction, without_reasoning

DATA = Path(__file__).parents[1] / "data"
REAL = (DATA / "real-replies.jsonl").read_bytes().splitlines()
ODD = [json.loads(line) for line in (DATA / "replies.jsonl").read_bytes().splitlines()]

ANSWER = '<ul>\n  <template @for="t of todos; track t.id">\n    <li>{{ t.title }}</li>\n  </template>\n</ul>'
DRAFT = '<ul>\n  <li v-for="t in todos">{{ t.title }}</li>\n</ul>'
OUTPUT = "<ul>\n  <li>Ship</li>\n</ul>"

TEMPLATES = [
    ANSWER,
    "<p>{{ name }}</p>",
    "<p>Hello</p>",
    "{{ name }}",
    "Hello, {{ name }}!",
    "You have {{ n }} new messages in your inbox.",
    "This item costs ${{ price }}.",
    "Total: <b>{{ total }}</b> items",
    "Total: {{\n  total\n}}",
    "{{ format({ a: { b: 1 } }) }}",
    "<h1>Inbox</h1>\n\nYou have {{ n }} new messages in your inbox.",
    '<input\n  placeholder="Template name"\n  :value="name"\n>',
    '<input\ntype="text"\n@input="name.set($event.target.value)"\n/>',
    "<h1>{{ title }}</h1>\n\n<p>\nThis template is explained here, at some length:\n\nThe end.\n</p>",
    '<img\n  :src="url"\n\n  :alt="name"\n/>',
    "<h1>{{ shop }}</h1>\n\nThank you for your order.\n\n<p>{{ total }}</p>",
    "<h1>{{ shop }}</h1>\n\nThe following items are in your cart:\n\n<p>{{ items }}</p>",
    "<h1>{{ title }}</h1>\n\nBy\n\n<b>{{ author }}</b>",
    "<!--\nThis template greets the user.\n-->\n<p>{{ name }}</p>",
    "<p>Press `{{ key }}` or <code>```</code> to start</p>",
    "<pre>\n```js\nlet a = {{ n }};\n```\n</pre>",
    "<p>~~~ {{ name }} ~~~</p>",
    "<style>\np { color: red }\n</style>\n\n<p>{{ name }}</p>",
    "<script>\nconst n = ref(0)\n\n// Here is the template:\n</script>\n<p>{{ n }}</p>",
    "<ul>\n<li>{{ a }}\n<li>{{ b }}\n</ul>",
    '<template @if="a">yes</template>\n\n<template @else>no</template>',
    "<!DOCTYPE html>\n<html>\n<body>\n\n<p>{{ a }}</p>\n\n</body>\n</html>",
    "{% for t in todos %}\n<li>{{ t }}</li>\n{% else %}\nNothing\n{% endfor %}",
    "{{#each todos}}\n<li>{{this}}</li>\n{{/each}}",
    "@if (open()) {\n  <b>Open</b>\n} @else {\n  Shut\n}",
    "{todos.map(t => (\n  <li>{t.title}</li>\n))}",
    "{open && <p>Hi</p>}",
    "<% if (a) { %>\nyes\n<% } %>",
    "export default function List({ todos }) {\n  return (\n    <p>It's {todos.length}</p>\n  );\n}",
]

WRAPPINGS = [
    "@",
    "\ufeff\n@\n\n",
    "```html\n@\n```",
    "```\n@\n```",
    "```HTML  \n@\n```\n",
    "``` html\n@\n```",
    "```vue\n@\n```",
    "```jsx\n@\n```",
    "```basenative\n@\n```",
    '```html title="list.html"\n@\n```',
    "```html\r\n@\r\n```\r\n",
    "````html\n@\n````",
    "~~~html\n@\n~~~",
    "@\n```",
    "@\n```\n\nThis uses a `<template>` element.",
    "```html\n@",
    "```html\n@\n\nThis template shows the list.",
    "```html\n@```",
    "```@```",
    "```html @ ```",
    "Here it is: ```html\n@\n```",
    "1. Write this:\n\n   ```html\n   @\n   ```\n\n2. Render it.",
    "````markdown\nThe template:\n\n```html\n@\n```\n````",
    "```js\nconst todos = signal([]);\n```\n\n```html\n@\n```",
    '```json\n{"a": "<b>x</b>"}\n```\n```html\n@\n```\n```css\na { top: 0 }\n```',
    "Here is the template:\n\n@",
    "Sure!\n@\nLet me know if you need anything else.",
    "The `<template @for>` element repeats `<li>{{ t }}</li>`:\n\n@\n\nIt uses `{{ t }}` and `<br>`.",
    "```html\n@\n```\n\n<template @for> repeats its content.\n\n{{ t.title }} is the title",
    "Perfect! It validates.\n@\nDone.",
    "<answer>\n@\n</answer>",
    "@<|im_end|>",
    f"<think>\nPerhaps:\n```html\n{DRAFT}\n```\n</think>\n\n@",
    f"<thinking>{DRAFT}</thinking>```html\n@\n```",
    f"<REASONING>{DRAFT}</REASONING>\n<reflection>{DRAFT}</reflection>\n@",
    f"<think>{DRAFT}</thinking>\n@",
    f"{DRAFT}\n</think>\n@",
    f"Perhaps:\n```html\n{DRAFT}\n</think>\n```html\n@\n```",
    f"[THINK]{DRAFT}[/THINK]@",
    f"<|channel|>analysis<|message|>{DRAFT}<|end|><|start|>assistant<|channel|>final<|message|>@<|return|>",
    f"<think>I will end with `</think>`. {DRAFT}</think>@",
    f"@\n<think>Or {DRAFT}? No.</think>",
    "<think></think>\n@\n</think>",
]


def fenced(template, language="html"):
    return f"```{language}\n{template}\n```"


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_any_template_comes_out_of_any_wrapping(wrapping):
    before, after = wrapping.replace("@for", "\0").split("@")
    found = {t: extract(before.replace("\0", "@for") + t + after.replace("\0", "@for")) for t in TEMPLATES}
    assert {t: got for t, got in found.items() if got != t} == {}


@pytest.mark.parametrize(
    "reply",
    [
        'analysisMaybe <p v-if="a">x</p>. No.assistantfinal@',
        "@<\uff5cend\u2581of\u2581sentence\uff5c>",
        "@<eos>",
        "<tool_calls><b>x</b></tool_calls>\n@",
        "<|channel|>analysis<|message|><b>x</b><|end|>\n<|channel|>final<|message|>@<|end|><|start|>user<b>{{ y }}</b>",
        "@\n\nPlease adjust the styling to suit your needs.",
    ],
)
def test_what_leaks_out_around_an_answer_is_left_out(reply):
    assert extract(reply.replace("@", ANSWER)) == ANSWER


def test_a_program_beside_a_template_is_not_chosen():
    component = fenced("function App() {\n  return <List items={todos} />;\n}", "jsx")
    assert extract(f"{component}\n{fenced(ANSWER)}\n{component}") == ANSWER


@pytest.mark.parametrize(
    "reply",
    [
        "`<p>{{ a }}</p>`",
        "Use `<p>{{ a }}</p>` for that.",
        "The template is `<p>{{ a }}</p>`, where `{{ a }}` prints the value.",
        "```<p>{{ a }}</p>``` is the template.",
        "```html<p>{{ a }}</p>```",
        "```typescript\n<p>{{ a }}</p>\n```",
        "I will not use a `<think>` block.\n\n<p>{{ a }}</p>",
    ],
)
def test_a_template_on_one_line(reply):
    assert extract(reply) == "<p>{{ a }}</p>"


@pytest.mark.parametrize("template", ["<p>Put <think> first</p>", "<analysis>\n{{ a }}\n</analysis>"])
def test_a_fenced_template_may_hold_reasoning_tags(template):
    assert extract(fenced(template)) == template


def test_the_first_word_of_code_is_not_taken_for_a_language():
    assert extract("```Hello {{ name }}```") == "Hello {{ name }}"
    assert extract("```Hello {{ name }}\n```") == "Hello {{ name }}"


def test_a_lit_answer_is_kept_so_that_its_drift_counts():
    program = "const view = () => html`<p>${name}</p>`;"
    assert extract(fenced(program, "js")) == program


@pytest.mark.parametrize(
    "reply",
    [
        "",
        " \n",
        "```html\n```",
        "I can't help with that.",
        "I don't know BaseNative. Does it use `<template>` and `{{ name }}`?",
        "See <https://example.org> or write to <me@example.org>; a < b and List<String> too.",
        '{"template": "<p>{{ a }}</p>"}',
        '{\n  "name": "validate_template",\n  "arguments": {\n    "template": "<p>{{ a }}</p>"\n  }\n}',
        '```json\n[{"template": "<p>{{ a }}</p>"}]\n```',
        '<tool_call>\n{"name": "validate_template", "arguments": {"template": "<p>a</p>"}}\n</tool_call>',
        "```js\nconst t = `<p>${a}</p>`; // <b>x</b>\nif (a < b) go();\n```",
        "```\nfunction f() { return '<p>a</p>'; }\n```",
        "const t = '<p>a</p>';",
        "```css\np { color: red }\n```",
        f"<think>\n{fenced(ANSWER)}",
        f"Okay. <think>{ANSWER}",
        f"<think>{ANSWER}</think>",
        f"{ANSWER}</think>I give up.",
        f"<think>first</think><think>{ANSWER}",
    ],
)
def test_a_reply_without_markup_has_no_template(reply):
    assert extract(reply) is None


@pytest.mark.parametrize("row", [json.loads(line) for line in REAL], ids=range(len(REAL)))
def test_real_replies(row):
    assert extract(row["reply"]) == row["template"]


@pytest.mark.parametrize("row", ODD, ids=[row["id"] for row in ODD])
def test_odd_replies(row):
    assert extract(row["reply"]) == row["template"]


@pytest.mark.parametrize(
    "text",
    [
        "This template is yours to keep.",
        "Here are your items:",
        "Note: it cannot be undone.",
        "Okay, let me know if it arrives.",
        "- or -",
        "Use at least {{ least }} characters in this field.",
        "The first line is here.\nThe second line is here.",
    ],
)
@pytest.mark.parametrize("gap", ["\n", "\n\n", "\r\n"])
@pytest.mark.parametrize("last", ["<button>OK</button>", "<p>{{ user.city }}</p>", '<input :value="user.name">'])
def test_text_between_elements_is_the_pages(text, gap, last):
    page = gap.join(["<p>{{ user.name }}</p>", text, last])
    assert extract(page) == page


@pytest.mark.parametrize(
    "token", ["<|im_end|>", "<|eot_id|>", "<|end|>", "<|endoftext|>", "<end_of_turn>", "<turn|>", "</s>", "<|return|>"]
)
def test_the_answer_ends_at_the_end_token(token):
    assert extract(f"{ANSWER}{token}\nuser\nAgain.\nassistant\nHm.</think>\n{fenced(DRAFT)}") == ANSWER


@pytest.mark.parametrize(
    "token",
    [
        *["<seed:eos>", "[e~[", "[|endofturn|]", "<|end_of_turn|>", "<|END_OF_TURN_TOKEN|>", "<\uff5cUser\uff5c>"],
        *["\n<|im_start|>user", "\n<start_of_turn>user", "<|start_header_id|>user<|end_header_id|>"],
    ],
)
def test_the_answer_ends_where_the_next_turn_starts(token):
    assert extract(f"<|im_start|>assistant\n{ANSWER}{token}\nAgain.\n{fenced(DRAFT)}") == ANSWER


@pytest.mark.parametrize(
    "label", ["Answer:", "Result:", "Note:", "Shipping:", "Press `q` to leave.", "#1 in sales", "** Terms apply", "or"]
)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("last", ['<input :value="a">', "<output>{{ sum() }}</output>", "<p>{{ city }}</p>"])
def test_a_label_before_something_new_is_the_pages(label, gap, last):
    page = gap.join(["<p>{{ name }}</p>", label, last])
    assert extract(page) == page


@pytest.mark.parametrize(
    "page",
    [
        '<h1>{{ name }}</h1>\nChoose a template:\n<input :value="a">',
        "<p>{{ total }}</p>\n\nShipping:\n<p>Free</p>",
        '<template @if="a"><p>{{ x }}</p></template>\nand\n<template @if="b"><p>{{ x }}</p></template>',
        "<h1>{{ name }}</h1>\n\nYour plan uses {{ n }} seats.",
        "<h1>{{ name }}</h1>\n\n{{ n }} elements selected",
        '<p>{{ a["eos"] }} [eos] {{ b[endOfText] }}</p>',
    ],
)
def test_a_bare_page_comes_out_whole(page):
    assert extract(page) == page


def test_an_element_named_like_an_end_token_stays():
    assert extract("<s>{{ old }}</s> <b>{{ new }}</b>") == "<s>{{ old }}</s> <b>{{ new }}</b>"


@pytest.mark.parametrize(("templates", "count"), [([], 0), ([ANSWER], 1), ([ANSWER, ANSWER], 1), ([DRAFT, ANSWER], 2)])
def test_it_counts_the_different_templates_that_it_chose_among(templates, count):
    assert extraction("\n".join(map(fenced, templates))).candidates == count


def test_without_reasoning():
    assert without_reasoning('<think>a</think>\n{"name": "x"}') == '{"name": "x"}'
    assert without_reasoning("a</think>b") == "b"
    assert without_reasoning("a <think>b") == "a"
    assert without_reasoning("<tool_call>a</tool_call>") == "<tool_call>a</tool_call>"


PIECES = [
    *["```", "```html\n", "\n```\n", "~~~", "`", "<think>", "</think>", "<answer>", "<tool_call>", "<pre>", "<script>"],
    *["<p>", "</p>", "<a ", "<", ">", "{{", "}}", "{{ a }}", "{", "{%", "<!--", "@if (", '"', "'", "/*", "\ud800"],
    *[" ", "\n", "\r\n", "\n\n", "a", ".", ":", "Here is the template: ", "Output:", "const a = ", "in Vue "],
    *["<|channel|>final", "<|end|>", "<function=", '<a "', "<b>{{ a }}</b>\nx\n"],
    "```html\n<p>{{ a }}</p>\n```\n",
]


def test_the_result_is_always_a_trimmed_substring():
    chooser = random.Random(1)
    for _ in range(5000):
        reply = "".join(chooser.choices(PIECES, k=chooser.randint(1, 16)))
        template = extract(reply)
        assert template is None or (template and template == template.strip() and template in reply), reply


@pytest.mark.parametrize(
    "between", ["", "If name is a signal:", "Since name is a signal:", "Usage:", "Wait, no:", "Oder:"]
)
@pytest.mark.parametrize(
    ("first", "second", "chosen"),
    [
        (DRAFT, ANSWER, ANSWER),
        (ANSWER, DRAFT, DRAFT),
        (ANSWER, OUTPUT, ANSWER),
        (OUTPUT, "{{ a }}", "{{ a }}"),
        (ANSWER, "<li>{{ t.title }}</li>", ANSWER),
        ("<p>Helo</p>", "<p>Hello</p>", "<p>Hello</p>"),
        ("{{ abcdefghijkl }}", "{{ abc }}", "{{ abc }}"),
        ("{{ abcdefghijklm }}", "{{ abc }}", "{{ abcdefghijklm }}"),
    ],
)
def test_the_choice_of_a_block_reads_no_words(between, first, second, chosen):
    assert extract(f"{fenced(first)}\n{between}\n{fenced(second)}") == chosen


@pytest.mark.parametrize(
    ("reply", "template"),
    [
        ("Sure!\n<b>{{ a }}</b> and more\nDone.", "<b>{{ a }}</b> and more"),
        ("Sure! <b>{{ a }}</b>", "Sure! <b>{{ a }}</b>"),
        (f"{DRAFT}\nCorrected:\n{ANSWER}\nBye", f"{DRAFT}\nCorrected:\n{ANSWER}"),
    ],
)
def test_without_a_fence_whole_lines_are_taken(reply, template):
    assert extract(reply) == template


APP = '<div id="app"></div>\n<script>\nconst help = `\n```js\n`;\nstart(<b>{help}</b>, "<answer>");\n</script>'
OTHER_APP = "<script>begin()</script>"


@pytest.mark.parametrize(
    "reply",
    [
        APP,
        f"Here it is:\n\n{APP}\n\nIt mounts in `<div></div>`.",
        fenced(APP),
        f"```html\n{APP}\n\nThat is all.",
        f"{fenced(OTHER_APP * 20)}\nOr:\n{fenced(APP)}",
        f"{fenced(APP)}\nIt shows:\n{fenced(ANSWER)}\n{fenced('npm start', 'sh')}",
        f"{APP}\nRun it:\n{fenced('npm start', 'sh')}\nIt shows <b>0</b>.",
        f"<think>{fenced(OTHER_APP)}</think>{fenced(APP)}<|im_end|>{fenced(OTHER_APP)}",
    ],
)
def test_the_app_is_the_last_block_with_a_script_or_the_unfenced_markup(reply):
    assert extract(reply, "app") == APP


@pytest.mark.parametrize("reply", ["", "I cannot.", fenced("<p>Hi</p>"), fenced("render(<App />)", "jsx")])
def test_a_reply_with_neither_has_no_app(reply):
    assert extraction(reply, "app") == (None, 0)


@pytest.mark.parametrize("kind", ["template", "app"])
def test_no_reply_stalls_the_search(kind):
    """Linear work on these takes moments. Quadratic work would not end before the test's timeout."""
    for piece in PIECES:
        reply = piece * (256 * 1024 // len(piece))
        assert (extract(reply, kind) or "") in reply
