"""Extraction. The examples are model-written; real-replies.jsonl holds small models' replies, model-labelled."""

import json
import random
import time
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
    "Hello,\n<b>{{ name }}</b>\nand welcome",
    "<h1>Inbox</h1>\n\nYou have {{ n }} new messages in your inbox.",
    'Name:\n<input :value="name">',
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
    "@\n\n**Explanation**\n\n- The <ul> element holds the list.\n- {{ name }} prints the name.",
    "@\n\n{{ name }} is replaced by the name of the user.",
    "```html\n@\n```\n\n<template @for> repeats its content.\n\n{{ t.title }} is the title",
    "Perfect! It validates.\n@\nDone.",
    "@\n\nWith `ok` set, you get <p>Hi Ada</p>.",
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
    "between",
    [
        "",
        "Wait, that is Vue. Corrected:",
        "That was wrong. BaseNative has its own loop:",
        "Actually, use this instead:",
        "The validator rejects `v-for`, so here is a template that renders the list:",
        "In BaseNative, the equivalent is:",
        "**Final answer**",
        "Or rather:",
        "If we use BaseNative's directives, it becomes:",
        "Hmm, that is Vue. To use it in BaseNative:",
        "Here it is without the Vue syntax:",
        "`v-for` exists only in Vue, so:",
        "Do not use `v-for`; write this:",
        "That would not work, so:",
        "Hmm, but the example above would not work here. Let me try again.",
    ],
)
@pytest.mark.parametrize("draft_form", [fenced, str])
@pytest.mark.parametrize("answer_form", [fenced, str])
def test_a_later_template_replaces_a_draft(between, draft_form, answer_form):
    if between or fenced in (draft_form, answer_form):
        assert extract(f"{draft_form(DRAFT)}\n\n{between}\n\n{answer_form(ANSWER)}") == ANSWER
    else:
        assert extract(f"{DRAFT}\n\n{ANSWER}") == f"{DRAFT}\n\n{ANSWER}"


@pytest.mark.parametrize(
    ("draft", "between", "answer"),
    [
        (ANSWER, "Oops, it should be:", DRAFT),
        (f"<template>{ANSWER}</template>", "The wrapper is a mistake. Corrected version:", ANSWER),
        (f"<template>\n{ANSWER}\n</template>", "Without the wrapper:", ANSWER),
        ("<p>{{ n }}</p>", "Since `n` is a signal, it must be called:", "<p>{{ n() }}</p>"),
        ("<li>{{ t.title }}</li>", "Then wrap it in a loop:", ANSWER),
        (OUTPUT, "That is the output we want. This produces it:", ANSWER),
        ('<template @for="item of list">...</template>', "For example:", ANSWER),
        ("<p>Helo</p>", "Sorry, a typo:", "<p>Hello</p>"),
    ],
)
def test_the_last_word_counts_whether_or_not_it_is_right(draft, between, answer):
    assert extract(f"{fenced(draft)}\n{between}\n{fenced(answer)}") == answer


@pytest.mark.parametrize(
    ("between", "aside"),
    [
        ("", OUTPUT),
        ("This renders:", OUTPUT),
        ("The final output should be:", OUTPUT),
        ("With that context, the correct one is rendered as:", OUTPUT),
        ("And with no todos:", "<ul></ul>"),
        ("Usage:", '<todo-list :todos="todos"></todo-list>'),
        ("### Example usage\n\nPut this in your page.", f"<main>{ANSWER}</main>"),
        ("You can use it in your page like this:", f"<body>\n{ANSWER}\n</body>"),
        ("Then mount it:", '<div id="app"></div>\n<script>hydrate(app, { todos })</script>'),
        ("The loop is this line:", '<template @for="t of todos; track t.id">'),
        ("It says 'Please wait' first, and has a Forgot password link. Each row is:", "<li>{{ t.title }}</li>"),
        ("The part that actually prints the title:", "{{ t.title }}"),
        ("The general form is:", '<template @for="item of list; track key">...</template>'),
        ("Alternatively, without a key:", ANSWER.replace("; track t.id", "")),
        ("If you prefer an ordered list instead:", ANSWER.replace("ul>", "ol>")),
        ("For comparison, in Vue this would be:", DRAFT),
        ("Do not write:", DRAFT),
        ("The final markup will be:", OUTPUT),
        ("Output:", "<li>Ship {soon}</li>"),
        ("Example:", '<todo-list :todos="mine"></todo-list>'),
        ("In your app:", f'<div id="app">{ANSWER}</div>'),
        ("The key part is the interpolation:", "<li>{{ todo.name }}</li>"),
        ("Note that this would not work:", DRAFT),
        ("", f"<!-- Wrong -->\n{DRAFT}"),
    ],
)
@pytest.mark.parametrize("form", [fenced, str])
def test_an_aside_does_not_replace_the_answer(between, aside, form):
    assert extract(f"{form(ANSWER)}\n\n{between}\n\n{fenced(aside)}") == ANSWER


@pytest.mark.parametrize(
    ("remark", "piece"),
    [
        ("Wait, let me check with the context. I get:", OUTPUT),
        ("Hmm, with one task we'd see", OUTPUT),
        ("My first draft, which the validator rejected, was:", DRAFT),
        ("I originally wrote:", DRAFT),
        ("The equivalent Vue code is:", DRAFT),
        ("BaseNative does not support this:", DRAFT),
        ("Note: if `todos` is a signal, call it:", ANSWER.replace("todos", "todos()")),
        ("The validator said:", "VALID with warnings\nBN_E_UNBOUND_REF {{ $index }} at 1:2"),
    ],
)
def test_looking_back_at_an_answer_does_not_replace_it(remark, piece):
    assert extract(f"```html\n{ANSWER}\n```\n{remark}\n```\n{piece}\n```") == ANSWER


@pytest.mark.parametrize(
    "reply",
    [
        'Okay, I could use <p v-if="a">x</p> but that is Vue.\n\nSo:\n\n@',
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
        "Here is the template: <p>{{ a }}</p>",
        "Sure! <p>{{ a }}</p> Hope this helps!",
        "`<p>{{ a }}</p>`",
        "<p>{{ a }}</p>\nOutput: <p>Ada</p>",
        "<p>{{ a }}</p>\n\nNote: {{ a }} is escaped for you.",
        "Use `<p>{{ a }}</p>` for that.",
        "The template is `<p>{{ a }}</p>`, where `{{ a }}` prints the value.",
        "You can write <p>{{ a }}</p> in your template to show it.",
        "Answer: <p>{{ a }}</p>",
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
        "I am not sure whether BaseNative templates use {{ name }} or a <slot> element.",
        "Sorry, I cannot tell if {{ name }} is right.",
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
    ("draft", "between", "answer"),
    [
        ("<h1>{a}</h1>\nHi\n<b>{b}</b>", "Corrected:", "<h1>{{ a }}</h1>\nHi\n<b>{{ b }}</b>"),
        (DRAFT, "Das ist Vue. Besser so", ANSWER),
        ('<input v-model="a">', "Corrected:", '<input :value="a()">'),
        ("<p>{{ n }}</p>", "Oh, `n` is a signal.", "<p>Count: {{ n() }}</p>"),
        ('<div v-for="t in todos">{{ t }}</div>', "\nCorrected:\n", ANSWER),
        ("<p>{a}</p>", "Wait, it needs a label:", "<p>Name: {{ a }}</p>"),
    ],
)
def test_a_second_version_is_not_joined_to_the_first(draft, between, answer):
    assert extract(f"{draft}\n{between}\n{answer}") == answer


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
        '<input type="checkbox" :checked="agreed()">\nI agree to the terms of the service.',
        "Welcome to the best shop in town.\n<p>{{ name }}</p>\nThank you for shopping with us today.",
        "<h1>{{ name }}</h1>\n\nYour plan uses {{ n }} seats.",
        "<h1>{{ name }}</h1>\n\n{{ n }} elements selected",
        '<p>{{ a["eos"] }} [eos] {{ b[endOfText] }}</p>',
    ],
)
def test_a_bare_page_comes_out_whole(page):
    assert extract(page) == page


def test_unfenced_output_is_not_joined_to_its_template():
    assert extract(f"{ANSWER}\n\nDas ergibt:\n\n{OUTPUT}") == ANSWER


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


def test_huge_replies_take_linear_time():
    """At this size linear work takes a tenth of the limit, and quadratic work far more. Others' load is not counted."""
    chooser = random.Random(2)
    for piece in PIECES + ["".join(chooser.choices(PIECES, k=3)) for _ in range(15)]:
        reply = piece * (128 * 1024 // len(piece))
        start = time.process_time()
        extract(reply)
        assert time.process_time() - start < 5, piece
