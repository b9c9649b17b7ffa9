"""The rules of the tool loop, on model-written turns: calls in a model's own syntax, and which text is the answer."""

import json
import random
from typing import get_args

import pytest

from bnevals_core.generation.loop import Answered, Ask, CallTools, Failed, next_step
from bnevals_core.model.conversation import Exchange, Stop, ToolCall, ToolResult, Turn
from bnevals_core.scoring.extraction.extract import extract

TOOL = "validate_template"
TEMPLATE = '<p title="a">\n{{ name }}</p>'
DSML = "\uff5cDSML\uff5c"
BEGIN, SEPARATOR, END = (
    f"<|tool {name}|>".translate({124: 0xFF5C, 32: 0x2581}) for name in ("call begin", "sep", "call end")
)


def syntaxes(context):
    """One call in each syntax. `context` is JSON text."""
    arguments = f'{{"template": {json.dumps(TEMPLATE)}, "context": {context}}}'
    return {
        "json": f'{{"name": "{TOOL}", "arguments": {arguments}}}',
        "llama": f"<function={TOOL}>{arguments}</function>",
        "qwen": f"<function={TOOL}><parameter=template>\n{TEMPLATE}\n</parameter>"
        f"<parameter=context>{context}</parameter></function>",
        "glm": f"<tool_call>{TOOL}<arg_key>template</arg_key><arg_value>{TEMPLATE}</arg_value>\n"
        f"<arg_key>context</arg_key><arg_value>{context}</arg_value></tool_call>",
        "kimi": f"<|tool_calls_section_begin|><|tool_call_begin|>functions.{TOOL}:0<|tool_call_argument_begin|>"
        f"{arguments}<|tool_call_end|><|tool_calls_section_end|>",
        "deepseek": f'<{DSML}tool_calls>\n<{DSML}invoke name="{TOOL}">\n'
        f'<{DSML}parameter name="template" string="true">{TEMPLATE}</{DSML}parameter>\n'
        f'<{DSML}parameter name="context" string="false">{context}</{DSML}parameter>\n'
        f"</{DSML}invoke>\n</{DSML}tool_calls>",
        "gpt-oss": f"<|channel|>commentary to=functions.{TOOL} <|constrain|>json<|message|>{arguments}<|call|>",
        "gpt-oss after analysis": "<|channel|>analysis<|message|>Try <b>x</b>.<|end|><|start|>assistant"
        f"<|channel|>commentary to=functions.{TOOL} <|constrain|>json<|message|>{arguments}<|call|>",
        "deepseek v3": f"{BEGIN}function{SEPARATOR}{TOOL}\n```json\n{arguments}\n```{END}",
        "deepseek v3.1": f"{BEGIN}{TOOL}{SEPARATOR}{arguments}{END}",
        "minimax": f'<minimax:tool_call>\n<invoke name="{TOOL}">\n<parameter name="template">{TEMPLATE}</parameter>\n'
        f'<parameter name="context">{context}</parameter>\n</invoke>\n</minimax:tool_call>',
        "gemma": f'<|tool_call>call:{TOOL}{{template:<|"|>{TEMPLATE}<|"|>,context:{context}}}<tool_call|>',
        "seed": f"<seed:tool_call><function={TOOL}>{arguments}</function></seed:tool_call>",
        "nemotron": f'<TOOLCALL>[{{"name": "{TOOL}", "arguments": {arguments}}}]</TOOLCALL>',
        "mistral": f"[TOOL_CALLS]{TOOL}[ARGS]{arguments}",
        "lfm": f"<|tool_call_start|>[{TOOL}(template={json.dumps(TEMPLATE)}, context={context})]<|tool_call_end|>",
    }


CALLS = syntaxes('{"name": "Ada", "on": true}')


def step(*turns, offered=(TOOL,)):
    """The step after these turns, all but the last of which have had their calls answered."""
    results = (ToolResult(call=ToolCall(name=TOOL, arguments={}), text="VALID"),)
    earlier = [Exchange(turn=turn, results=results) for turn in turns[:-1]]
    return next_step([*earlier, Exchange(turn=turns[-1])], offered, 8)


def calling(text="", **arguments):
    return Turn(text=text, tool_calls=(ToolCall(name=TOOL, arguments=arguments),))


@pytest.mark.parametrize("syntax", CALLS)
def test_a_call_in_a_models_own_syntax_is_recovered(syntax):
    call = ToolCall(name=TOOL, arguments={"template": TEMPLATE, "context": {"name": "Ada", "on": True}})
    assert step(Turn(text=CALLS[syntax])) == CallTools(0, (call,), recovered=True)


@pytest.mark.parametrize("syntax", CALLS)
def test_a_call_is_never_a_template(syntax):
    assert extract(CALLS[syntax]) is None


@pytest.mark.parametrize("syntax", ["glm", "kimi", "deepseek", "deepseek v3", "minimax", "gemma", "mistral", "lfm"])
def test_several_calls_are_all_recovered(syntax):
    assert len(step(Turn(text=f"Let me check.\n{CALLS[syntax] * 2}")).calls) == 2


@pytest.mark.parametrize("syntax", CALLS)
@pytest.mark.parametrize("value", ["NaN", "1e999", "[" * 150 + "]" * 150], ids=["NaN", "1e999", "deep"])
def test_arguments_that_cannot_be_stored_are_a_malformed_call(syntax, value):
    assert step(Turn(text=syntaxes(f'{{"a": {value}}}')[syntax])).cause == "malformed_call"


@pytest.mark.parametrize("syntax", CALLS)
def test_endless_nesting_is_a_malformed_call_or_plain_text_for_the_tool(syntax):
    after = step(Turn(text=syntaxes("[" * 100_000 + "]" * 100_000)[syntax]))
    if isinstance(after, Failed):
        assert after.cause == "malformed_call"
    else:
        assert isinstance(after.calls[0].arguments["context"], str)


def test_no_damage_to_a_call_raises():
    chooser = random.Random(3)
    for _ in range(2000):
        text = chooser.choice(list(CALLS.values()))
        start = chooser.randrange(len(text))
        damaged = (
            text[:start] + chooser.choice(["", "\\", "\0", "\ud800", '"', "**"]) + text[start + chooser.randrange(9) :]
        )
        assert isinstance(step(Turn(text=damaged)), Answered | CallTools | Failed)


@pytest.mark.parametrize("syntax", [name for name in CALLS if name != "json"])
def test_with_a_template_after_it_either_the_call_is_run_or_the_template_scored(syntax):
    after = step(Turn(text=f"{CALLS[syntax]}\n\n<b>{{{{ b }}}}</b>"))
    assert isinstance(after, CallTools) or extract(after.reply) == "<b>{{ b }}</b>"


@pytest.mark.parametrize("wrapping", ["@", "[@]", "<|python_start|>[@]<|python_end|>", "```tool_code\n@\n```"])
def test_a_reply_that_is_only_a_python_call_of_our_tool_is_recovered(wrapping):
    after = step(Turn(text=wrapping.replace("@", f"{TOOL}(template={TEMPLATE!r})")))
    assert after.calls == (ToolCall(name=TOOL, arguments={"template": TEMPLATE}),)


@pytest.mark.parametrize("quote", ['<|"|>', '"'])
def test_gemmas_bare_keys_are_read_only_outside_strings(quote):
    after = step(Turn(text=f"<|tool_call>call:{TOOL}{{template:{quote}a, b: c{quote}, context:{{n:1}}}}<tool_call|>"))
    assert after.calls[0].arguments == {"template": "a, b: c", "context": {"n": 1}}


def test_a_python_call_of_another_function_is_not_run():
    assert isinstance(step(Turn(text=f'render(after="{TOOL}")')), Answered)


def test_a_call_in_an_invented_turn_is_not_run():
    assert isinstance(step(Turn(text=f"{TEMPLATE}<|im_end|>{CALLS['glm']}")), Answered)


VALID = Turn(text="That template is valid.")


@pytest.mark.parametrize(
    ("turns", "source", "template"),
    [
        ([calling("<i>a</i>", template="<b>b</b>"), Turn(text=TEMPLATE)], "reply", TEMPLATE),
        ([calling("<i>a</i>"), calling(TEMPLATE), calling(template="<b>b</b>"), VALID], "earlier_turn", TEMPLATE),
        ([calling(template="<b>b</b>"), calling(template=TEMPLATE), VALID], "tool_call", TEMPLATE),
        ([calling(template=TEMPLATE), calling(expression="{{ a < b }}"), VALID], "tool_call", TEMPLATE),
        ([calling(source=TEMPLATE), Turn()], "tool_call", TEMPLATE),
        ([calling(template="This is it:\n<b>b</b>"), VALID], "tool_call", "This is it:\n<b>b</b>"),
        ([calling(f"<think>{TEMPLATE}</think>", filter="if"), VALID], "reply", None),
        *(([Turn(text=f"Let me check.\n{call}"), VALID], "tool_call", TEMPLATE) for call in CALLS.values()),
    ],
)
def test_the_answer_is_the_last_template_said_or_else_the_last_given_to_a_tool(turns, source, template):
    answered = step(*turns)
    assert answered.source == source
    assert extract(answered.reply) == template


LIST = '<ul><template @for="t of ts"><li>{{ t }}</li></template></ul>'
PREVIEW = "<ul><li>Ship</li></ul>"


@pytest.mark.parametrize(
    ("last", "template"),
    [
        (f"It is valid, and renders `{PREVIEW}`.", LIST),
        ("Valid. The preview:\n\n```html\n<ul>\n  <li>Ship</li>\n</ul>\n```", LIST),
        ("It is valid. Each `<li>{{ t }}</li>` shows one task.", LIST),
        (PREVIEW, PREVIEW),
        (f"```html\n{PREVIEW}\n```", PREVIEW),
        ("Without the rest:\n```html\n<li>{{ t }}</li>\n```", "<li>{{ t }}</li>"),
        ("Use `<li>{{ t() }}</li>`.", "<li>{{ t() }}</li>"),
        ("Here it is:\n\n<p>Nothing</p>", "<p>Nothing</p>"),
    ],
)
def test_a_remark_that_quotes_the_preview_or_the_draft_is_not_the_answer(last, template):
    asked = calling(template=LIST)
    previewed = Exchange(turn=asked, results=(ToolResult(call=asked.tool_calls[0], text=PREVIEW),))
    assert extract(next_step([previewed, Exchange(turn=Turn(text=last))], (TOOL,), 8).reply) == template


@pytest.mark.parametrize(
    ("stop", "cause"),
    [("length", "tokens"), *((stop, stop) for stop in ("refusal", "malformed_call", "repetition", "reasoning_only"))],
)
def test_a_fault_of_the_models_fails_in_every_arm_whatever_came_before(stop, cause):
    assert step(Turn(text=TEMPLATE, stop=stop), offered=()).cause == cause
    assert step(calling(TEMPLATE, template=TEMPLATE), Turn(stop=stop)).cause == cause


@pytest.mark.parametrize("stop", get_args(Stop))
def test_a_turn_with_output_is_never_asked_again_unmarked(stop):
    after = next_step([Exchange(turn=Turn(text="<p>", stop=stop))] * 20, (), 8)
    assert not isinstance(after, Ask) or after.doubtful


def test_a_prompt_that_the_window_refused_was_no_draw():
    assert not step(Turn(stop="context")).doubtful


def test_the_provider_says_which_setting_to_raise():
    assert step(Turn(stop="length", to_raise="--room")).reason.endswith("Raise --room.")


def test_a_remark_that_quotes_an_interpolation_does_not_replace_the_draft():
    after = step(calling(template="<p>{{ name }}</p>"), Turn(text="Valid, and {{ name }} shows the name."))
    assert (after.source, extract(after.reply)) == ("tool_call", "<p>{{ name }}</p>")


@pytest.mark.parametrize(("before", "reply"), [("Let me check.", "It works."), ("<script>a()</script>",) * 2])
def test_an_app_may_be_in_an_earlier_turn_but_never_in_a_tools_argument(before, reply):
    checked = Exchange(turn=calling(before, template="<script>b()</script>"), results=(ToolResult(text="VALID"),))
    assert next_step([checked, Exchange(turn=Turn(text="It works."))], (TOOL,), 8, "app").reply == reply
