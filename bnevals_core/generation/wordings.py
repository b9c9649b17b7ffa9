"""What servers' errors are known to say, as regular expressions over the body, in any case.

These make the common faults exact. An error in other words is doubtful, so a gap here cannot move a verdict unseen.
A pattern that is too wide can: add only words that have one meaning.
"""

from bnevals_core.model.conversation import Stop

UNPARSED_OUTPUT = (
    # Ollama, whose parsers pass on the words of Go's XML and JSON readers
    r"XML syntax error",
    r"expected element type <\w+> but have",
    r"failed to parse (XML|JSON)",
    r"^\W*error\W*(message\W*)?invalid character '(?!<' looking for beginning)",  # that one is a proxy's HTML page
    r"^\W*error\W*(message\W*)?(unexpected end of JSON input|json: cannot unmarshal .{0,60}ToolCallFunction)",
    r"empty (\w+ )?(function|tool call) name",
    r"mismatched arg_key and arg_value",
    r"parse Laguna JSON tool call|parse Glimmer call|undeclared Glimmer function|does not match ATEM invoke",
    r"incomplete \w+ tool call",
    r"tool '[^']*' not found",
    r"invalid tool call arguments",
    # llama.cpp
    r"does not match the expected \S+ format",
    r"failed to parse input at pos",
    r"invalid diff: now finding less tool calls",
)
"""A malformed call, but only as the server's own failure: in a 4xx, such words may be about our request."""

MODELS_FAULTS: dict[Stop, tuple[str, ...]] = {
    "malformed_call": (
        r"error parsing tool call",  # Ollama
        r"failed to (parse|generate a) tool call",  # llama.cpp, LM Studio
        r'"(tool_use_failed|output_parse_failed)"|failed to call a function|tool call validation failed',  # Groq
        r"unexpected tokens remaining in message header|while expecting start token",  # gpt-oss on vLLM and SGLang
        r"tool error: (failed to parse generated text|could not convert arguments)",  # TGI
        r"malformed.(function|tool).call|unexpected.tool.call",  # Gemini
    ),
    "repetition": (r"token repeat limit reached",),  # Ollama
    "context": (
        r"context_length_exceeded|maximum (context|prompt) length",  # OpenAI, vLLM, OpenRouter, xAI, Ollama
        r"exceed_context_size|exceeds? (the )?(\w+ )?context",  # llama.cpp, Ollama, Anthropic
        r"(longer|greater) than the (model's )?(context|maximum model) length",  # SGLang, Together, vLLM, LM Studio
        r"cannot be greater than max_model_len",  # vLLM
        r"input length \(\d+ tokens\) exceeds the maximum allowed length",  # SGLang
        r"when context (the )?overflows|reached context length",  # LM Studio
        r"prompt is too long|input is too long for requested model",  # Anthropic, Bedrock
        r"input token count.{0,40}exceeds",  # Gemini
        r"reduce the length of the messages",  # Groq
        r"`inputs` must have less than",  # TGI
        r"context window exceeds limit|exceeded model token limit",  # MiniMax, Kimi
    ),
    "refusal": (
        r"blocked by content filter",  # Anthropic
        r'"(invalid_prompt|bio_policy|\w+_policy_violation|content_filter)"',  # OpenAI, Azure
        r"input was flagged",  # OpenRouter
        r'"(content_blocked|safety|recitation|prohibited_content|spii|blocklist)"|"code":\s*"language"',  # Gemini
    ),
}
"""They come as errors, but it is the model that failed. The first kind that matches counts."""

AFTER_OUTPUT = (r"reached context length", r"request running timeout reached")  # LM Studio; SGLang, in a 503
"""The model had been writing, even if none of it came: a server holds back a tool call until it is whole."""

NO_TOOLS = (
    r"not support tools|support tool use",  # Ollama, OpenRouter
    r"enable-auto-tool-choice|--jinja",  # vLLM, llama.cpp
    r"(tools|function calling)\W* (is|are) not (supported|enabled)",  # OpenAI, Gemini
)

NO_STREAM = (r"cannot use tools with stream|verified to stream|\bstream(ing)?\W* (is )?not supported",)

SPENT = (
    r'"(type|code|error_code)":\s*"(insufficient_quota|credit_balance_exhausted|quota_exceeded)"',
    r'"(\w+_)?(spend|usage)_limit_(exceeded|reached)"',
    r'"quotaId":\s*"\w*PerDay',  # Gemini
    r"credit balance is too low|reached your specified [\w ]{0,20}(usage|spend) limit",  # Anthropic, in a 400
)
"""Services answer 429 both to "slow down" and to "you have no money". Only these tell them apart."""

BAD_KEY = (r"API_KEY_INVALID", r"Incorrect API key provided")
"""Gemini's older endpoints and xAI call a bad key a bad request."""

BAD_SETUP = (
    r"unsupported_(parameter|value)",  # OpenAI
    r"think value .{0,20} is not supported",  # Ollama
    r'"(code|status)":\s*"failed_precondition"',  # Gemini, where it is not offered or wants billing
    r'model_not_found|"invalid_model"|"Model not found: ',  # OpenAI, Mistral, xAI
    r"is not a valid model ID|The supported API model names are",  # OpenRouter, DeepSeek
)
"""A bad request that no other request of this model would get past."""

BAD_TOOLS = (
    r"\btools(\.\d+|\[\d+\])|function_declarations\[\d+\]",  # the field's path: Anthropic, OpenAI, Groq, Gemini
    r'"tools",\s*\d+,\s*"function"',  # the same from vLLM and Mistral
    r"invalid_function_parameters|Invalid schema for function|invalid JSON schema for tool",  # OpenAI, Groq
    r"Function name was .{1,200} but must be|Invalid tool schema",  # Mistral
    r"Invalid function name\. Must",  # Gemini
    r"Go struct field \S*\btools\.function",  # Ollama
    r"JSON schema conversion failed|Failed to parse tools",  # llama.cpp
)
"""The definitions of the tools are refused, so the model was never asked."""

BAD_FIELD = r"unsupported|not supported|not permitted|not allowed|extra_forbidden|unknown (field|param)|unrecognized"
"""Beside the name of a field that the service itself sent: it does not take that field back."""

NO_MEMORY = (
    r"requires more system memory|reported out-of-memory during startup",  # Ollama
    r"stopped due to insufficient system resources",  # LM Studio
)

STATUSES = {
    400: "failed_precondition",
    401: "authentication|authentication_error|unauthenticated",
    402: "payment_required",
    403: "permission_denied|permission_error",
    429: "rate_limit_error|rate_limit_exceeded|slow_down|too_many_requests|resource_exhausted",
    503: "server_is_overloaded|service_unavailable|service_unavailable_error|unavailable",
    529: "overloaded_error|overloaded|Model is overloaded",
}
"""The status that an error inside a 200 stands for, by its code or type."""

WAIT = r'(?:"retryDelay":\s*"|(?:retry|try again) in )(?:(?P<minutes>\d+)m)?(?P<seconds>\d+(?:\.\d+)?)s'
"""The wait, from services that send no Retry-After: Gemini, Groq and OpenAI."""

TOKEN_LIMITS = (
    r"request too large.{0,300}limit (?P<limit>\d+), requested (?P<total>\d+)",  # Groq and OpenAI, by the minute
    r"max_new_tokens` must be <= (?P<limit>\d+)(\D{1,20}(?P<input>\d+) `inputs)?",  # Together, TGI
    r"supports at most (?P<most>\d+) completion tokens",  # OpenAI, Azure
    r"max_(completion_)?tokens\W{0,3} must be less than or equal to \W?(?P<most>\d+)",  # Groq
    r"valid range of max_tokens is \[1, (?P<most>\d+)",  # DeepSeek
    r"max_tokens: \d+ > (?P<most>\d+)",  # Anthropic
    r"fewer max_tokens.{0,60}can only afford (?P<most>[1-9]\d*)",  # OpenRouter
)
"""The token limit is refused. `most` bounds the reply alone, and `limit` the request and the reply together."""

LIMIT_COUNTED = (r"max_(completion_)?tokens|(in|for) the (completion|output)|output tokens",)
"""In an overflow: the server counted the whole token limit against the window, as vLLM and SGLang do."""
