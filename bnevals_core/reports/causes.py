"""The causes of failure, in plain words."""

import re

from bnevals_core.stats.mistakes import WRONG_BEHAVIOUR, Found, Mistake
from bnevals_core.support.text import counted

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
_BY_KIND = {
    "validator": "The validator rejects the template",
    "runtime": "The runtime reports a problem",
    "idiom": "Another framework's syntax is used",
}
_ORIGIN = re.compile(r" \(([a-z]+)\)$")
_IN_A_TEMPLATE = ("uncalled_signal", "uncalled_handler", "unknown_name")


def sentence(mistake: Mistake | Found) -> str:
    """What the mistake is, without a full stop. It is always our own words."""
    if (origin := _ORIGIN.search(mistake.code)) and origin[1] != "other":
        return f"Syntax from {origin[1].title()} is used"
    return _SENTENCES.get(mistake.code) or _BY_KIND.get(mistake.kind, "The app throws an error")


def could_be_caught(mistake: Mistake) -> bool:
    """Whether it shows in the markup, where a validator could find it."""
    return mistake.kind in _BY_KIND or mistake.code in _IN_A_TEMPLATE


def tally(mistake: Mistake) -> str:
    """How many answers have it, and how many of them the validator caught."""
    answers = counted(mistake.count, "answer")
    if not could_be_caught(mistake):
        return f"{answers}."
    if 0 < mistake.caught < mistake.count:
        return f"{answers}; the validator caught {mistake.caught:,}."
    return f"{answers}; the validator {'caught' if mistake.caught else 'missed'} it."


def example(mistake: Mistake) -> list[str]:
    """Its code with what an answer says there, and then the right form if that is known."""
    if not mistake.example:
        return [f"{mistake.code}, as in the case {mistake.cases[0]}"]
    name = f"{mistake.code}: "
    return [name + mistake.example.removeprefix(name), *([f"->  {mistake.fix}"] if mistake.fix else [])]
