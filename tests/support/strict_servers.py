"""Strict Chat Completions and Ollama servers. `model_server.py` says how to script them."""

import json

from support.model_server import (
    HANG_UP,
    Broken,
    Cut,
    ModelServer,
    Raw,
    Rejected,
    Say,
    Silence,
    Slow,
    Trickle,
    pieces,
    require,
)

__all__ = ["HANG_UP", "Broken", "ChatServer", "Cut", "OllamaServer", "Raw", "Say", "Silence", "Slow", "Trickle"]


class _MessagesServer(ModelServer):
    def check_messages(self, request, key):
        """Every call is answered, under its `key`, before anything else is said."""
        for tool in request.body.get("tools", []):
            require(tool["type"] == "function" and tool["function"]["name"], "tools: expected a function")
        waiting, texts = [], []
        for message in request.body["messages"]:
            if message["role"] == "tool":
                require(message.get(key) in waiting, "a tool message answers no call")
                waiting.remove(message[key])
            else:
                require(not waiting, "a call has no tool message")
            if message["role"] == "assistant":
                self.require_issued(message)
                calls = message.get("tool_calls", [])
                waiting = [call["id"] if key == "tool_call_id" else call["function"]["name"] for call in calls]
            else:
                texts.append(text_of(message["content"]))
        require(texts and not waiting, "the conversation does not end with the user or a tool")
        request.prompt, *request.results = texts


class ChatServer(_MessagesServer):
    """For `openaiCompatible:m@{server.url}`."""

    prefix = "/v1"
    chat_path = "/v1/chat/completions"

    def look_up(self, path, request):
        require(path == "/v1/models", "not found", 404)
        return {"object": "list", "data": [{"id": name, "object": "model"} for name in self.models]}

    def check(self, request):
        body = request.body
        require(body["model"] in self.models, "The model does not exist", 404, "model_not_found")
        require(body.get("tools") != [], "[] is too short - 'tools'")
        require(None not in body.values(), "null is not expected")
        require(body.get("stream") or "stream_options" not in body, "stream_options needs stream")
        self.check_messages(request, "tool_call_id")

    def say(self, say, request, number):
        message = {"role": "assistant", "content": say.text, "reasoning_details": [{"signature": f"sig{number}"}]}
        if say.calls:
            message["content"] = say.text or None
            message["tool_calls"] = [
                {
                    "id": f"call_{number}_{i}",
                    "type": "function",
                    "function": {"name": name, "arguments": as_text(given)},
                }
                for i, (name, given) in enumerate(say.calls)
            ]
        reason = {None: "tool_calls" if say.calls else "stop", "refusal": "content_filter"}.get(say.stop, say.stop)
        return {
            "id": f"chatcmpl-{number}",
            "object": "chat.completion",
            "created": 1,
            "model": say.model or request.body["model"],
            "choices": [{"index": 0, "message": self.issue(message), "finish_reason": reason}],
            "usage": {
                "prompt_tokens": say.input_tokens,
                "completion_tokens": say.output_tokens,
                "total_tokens": say.input_tokens + say.output_tokens,
            },
        }

    def events(self, body):
        (choice,) = body["choices"]
        message = choice["message"]

        def chunk(delta, reason=None):
            choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
            return {**body, "object": "chat.completion.chunk", "choices": choices, "usage": None}

        first = {name: value for name, value in message.items() if name != "tool_calls"}
        yield chunk({**first, "content": message["content"] and ""})
        yield from (chunk({"content": piece}) for piece in pieces(message["content"] or ""))
        for index, call in enumerate(message.get("tool_calls", [])):
            yield chunk({"tool_calls": [{"index": index, **call, "function": {**call["function"], "arguments": ""}}]})
            for piece in pieces(call["function"]["arguments"]):
                yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        yield chunk({}, choice["finish_reason"])
        yield {**chunk({}), "choices": [], "usage": body["usage"]}
        yield "[DONE]"


class OllamaServer(_MessagesServer):
    """For `ollama:m --ollama-url {server.url}`. Set `capabilities`, `digest`, `window` or `version` to change them."""

    chat_path = "/api/chat"
    stream_type = "application/x-ndjson"
    capabilities = ("completion", "tools")
    digest = "d" * 64
    window = 131072
    version = "0.24.0"

    def error(self, message, code):
        return {"error": message}

    def look_up(self, path, request):
        if path == "/api/tags":
            details = {"family": "llama", "parameter_size": "1B", "quantization_level": "Q8_0"}
            names = map(_tagged, self.models)
            return {"models": [{"name": n, "model": n, "digest": self.digest, "details": details} for n in names]}
        if path == "/api/show":
            self._require_model(request)
            facts = {"general.architecture": "llama", "llama.context_length": self.window}
            return {"capabilities": list(self.capabilities), "model_info": facts}
        if path == "/api/version":
            return {"version": self.version}
        raise Rejected("404 page not found", 404)

    def _require_model(self, request):
        name = request.body["model"]
        pulled = [_tagged(model).lower() for model in self.models]
        require(_tagged(name).lower().removeprefix("library/") in pulled, f"model '{name}' not found", 404)

    def check(self, request):
        body = request.body
        self._require_model(request)
        require(not request.tools or "tools" in self.capabilities, f"{body['model']} does not support tools")
        # The real server takes these, and then cuts in silence.
        require([body.get(name) for name in ("truncate", "shift")] == [False] * 2, "a default was left on")
        self.check_messages(request, "tool_name")
        tokens = len(json.dumps([body["messages"], body.get("tools")])) // 4
        require(tokens <= body["options"]["num_ctx"], "the input length exceeds the context length")

    def say(self, say, request, number):
        message = {"role": "assistant", "content": say.text}
        if say.calls:
            message["thinking"] = f"thought {number}"
            message["tool_calls"] = [
                {"id": f"call_{number}_{i}", "function": {"index": i, "name": name, "arguments": given}}
                for i, (name, given) in enumerate(say.calls)
            ]
        return {
            "model": say.model or request.body["model"],
            "message": self.issue(message),
            "done": True,
            "done_reason": say.stop or "stop",
            "prompt_eval_count": say.input_tokens,
            "eval_count": say.output_tokens,
        }

    def events(self, body):
        message, empty = body["message"], {"role": "assistant", "content": ""}
        parts = [{"thinking": piece} for piece in pieces(message.get("thinking", ""))]
        parts += [{"content": piece} for piece in pieces(message["content"])]
        parts += [{"tool_calls": [call]} for call in message.get("tool_calls", [])]
        yield from ({"model": body["model"], "message": empty | part, "done": False} for part in parts)
        yield {**body, "message": empty}

    def frame(self, event):
        return json.dumps(event) + "\n"


def as_text(arguments):
    """A string is sent as it is, so that a script can give broken JSON."""
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def text_of(content):
    """A message's text, which may come in parts."""
    require(isinstance(content, str | list), "content: expected a string or parts")
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def _tagged(name):
    return name if ":" in name else f"{name}:latest"
