"""The causes of failure, in plain words."""

import re

from bnevals_core.stats.mistakes import WRONG_BEHAVIOUR, Found, Mistake
from bnevals_core.support.text import counted, one_line

_UNREADABLE = "An expression is outside the language"
_SENTENCES = {
    "uncalled_signal": "A signal is read without being called",
    "uncalled_handler": "A function is named but not called",
    "unknown_name": "A name is used that is not defined",
    "no_framework": "The app works without its framework",
    "compile_error": "The app does not compile",
    "import_error": "An import does not exist",
    "limit": "The answer loops, floods or is too large",
    WRONG_BEHAVIOUR: "The page does not do what was asked",
    "BN_E_FOREIGN_DIRECTIVE": "Another framework's syntax is used",
    "BN_E_CONTROL_FLOW_ON_ELEMENT": "Control flow is not on a template tag",
    "BN_E_UNKNOWN_DIRECTIVE": "A directive is made up",
    "BN_E_ORPHAN_BRANCH": "A branch is cut off from its block",
    "BN_E_MALFORMED_FOR": "A loop's header is malformed",
    "BN_E_EXPR_UNSUPPORTED": _UNREADABLE,
    "BN_EXPR_INVALID_TOKEN": _UNREADABLE,
    "BN_EXPR_UNTERMINATED_STRING": "A string is never closed",
    "BN_EXPR_INVALID_NUMBER": "A number is malformed",
    "BN_EXPR_UNEXPECTED_TOKEN": _UNREADABLE,
    "BN_EXPR_INVALID_OBJECT_KEY": "An object has a key of the wrong kind",
    "BN_EXPR_UNSAFE_MEMBER": "An expression reads a blocked property",
    "BN_EXPR_EVALUATION_FAILED": "An expression throws an error",
    "BN_EFFECT_LOOP": "An effect writes a signal that it reads",
    "BN_FOR_INVALID_SYNTAX": "A loop's header is malformed",
    "BN_FOR_NON_ARRAY": "A loop is given something that is no list",
    "generate": "The model gave no usable reply",
    "extract": "The reply holds no answer",
    "tokens": "The reply was cut off at the token limit",
    "context": "The conversation outgrew the context window",
    "tool_rounds": "The model never stopped calling tools",
    "malformed_call": "A tool call could not be read",
    "refusal": "The model refused",
    "repetition": "The model kept repeating itself",
    "reasoning_only": "The reply has reasoning but no answer",
}
_BY_KIND = {"validator": "The validator gives", "runtime": "The runtime reports"}
_IDIOM = re.compile(r"(.+) \(([a-z]+)\)", re.DOTALL)


def sentence(mistake: Mistake | Found) -> str:
    """What the mistake is, in one line without a full stop."""
    if idiom := _IDIOM.fullmatch(mistake.code):
        whose = "" if idiom[2] == "other" else f"{idiom[2].title()}'s "
        return one_line(f"{whose}{idiom[1]} is not BaseNative")
    return _SENTENCES.get(mistake.code) or one_line(f"{_BY_KIND.get(mistake.kind, 'The app throws')} {mistake.code}")


def tally(mistake: Mistake) -> str:
    """How many answers have it, and how many of them the validator caught."""
    answers = counted(mistake.count, "answer")
    if not (mistake.caught or mistake.missed):
        return f"{answers}."
    if 0 < mistake.caught < mistake.count:
        return f"{answers}; the validator caught {mistake.caught:,}."
    return f"{answers}; the validator {'caught' if mistake.caught else 'missed'} it."


def example(mistake: Mistake) -> list[str]:
    """What an answer says there, and then the right form if that is known."""
    text = mistake.example or f"As in the case {mistake.cases[0]}"
    return [text, f"->  {mistake.fix}"] if mistake.fix else [text]
