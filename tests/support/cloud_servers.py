"""Strict servers for Anthropic, OpenAI and Google. `model_server.py` says how to script them.

Point a provider at one with `--option PROVIDER.base_url={server.url}`. `listed` is added to what a look-up tells.
"""

from support.model_server import ModelServer, pieces, require
from support.strict_servers import as_text, text_of


class _CloudServer(ModelServer):
    fields = frozenset()
    """What a request may hold. A test compares this with the SDK's own list."""
    listed = {}

    def require_model(self, name):
        require(name in self.models, f"model: {name}", 404, "model_not_found")

    def check(self, request):
        body = request.body
        require(body.keys() <= self.fields, f"Extra inputs are not permitted: {body.keys() - self.fields}")
        require(None not in body.values() and body.get("tools") != [], "null or an empty list is not permitted")
        self.require_model(body["model"])
        request.prompt, *request.results = self.texts(request)

    def follow(self, items, *, call, result, call_id, user_text):
        """The texts of a flat list of items, in which each turn is whole and each call is answered."""
        texts, waiting, turn = [], [], []
        for item in items:
            text = user_text(item)
            if text is None and item["type"] != result:
                turn.append(item)
                continue
            if turn:
                self.require_issued(turn)
                waiting, turn = [part[call_id] for part in turn if part["type"] == call], []
            if text is None:
                require(item["call_id"] in waiting, f"No tool call found with call_id {item['call_id']}")
                waiting.remove(item["call_id"])
                text = item.get("output", item.get("result"))
            else:
                require(not waiting, "No tool output found for a function call")
            require(isinstance(text, str), "expected a string")
            texts.append(text)
        require(not waiting and not turn, "No tool output found for a function call")
        return texts


class AnthropicServer(_CloudServer):
    chat_path = "/v1/messages"
    fields = frozenset({"model", "max_tokens", "messages", "tools", "output_config", "stream"})

    def error(self, message, code):
        kind = {"authentication": "authentication_error", "model_not_found": "not_found_error"}
        return {"type": "error", "error": {"type": kind.get(code, "invalid_request_error"), "message": message}}

    def look_up(self, path, request):
        name = path.removeprefix("/v1/models/")
        self.require_model(name)
        facts = {"type": "model", "created_at": "2026-01-01T00:00:00Z", "lifecycle": "active", "max_tokens": 64000}
        return {"id": name, "display_name": name, **facts, **self.listed}

    def texts(self, request):
        body = request.body
        require("anthropic-version" in request.headers, "anthropic-version: header is required")
        require("max_tokens" in body, "max_tokens: Field required")
        for tool in body.get("tools", []):
            require(
                tool.keys() - {"cache_control"} == {"name", "description", "input_schema"}, "tools: unexpected fields"
            )
            require(tool["input_schema"].get("type") == "object", "input_schema.type: Field required")
        require(str(body).count("'cache_control'") <= 4, "A maximum of 4 blocks with cache_control may be provided")
        texts, waiting = [], set()
        for message in body["messages"]:
            content = message["content"]
            results = [] if isinstance(content, str) or message["role"] == "assistant" else content
            answered = {block["tool_use_id"] for block in results if block["type"] == "tool_result"}
            require(answered == waiting, "each tool_use needs its tool_result in the very next message")
            waiting = set()
            if message["role"] == "assistant":
                self.require_issued(content)
                waiting = {block["id"] for block in content if block["type"] == "tool_use"}
            else:
                texts += [text_of(b["content"]) for b in results if b["type"] == "tool_result"] or [text_of(content)]
        require(not waiting, "a tool_use has no tool_result")
        return texts

    def say(self, say, request, number):
        content = [{"type": "thinking", "thinking": "", "signature": f"sig{number}"}]
        content += [{"type": "text", "text": say.text}] if say.text else []
        for i, (name, given) in enumerate(say.calls):
            content.append({"type": "tool_use", "id": f"toolu_{number}_{i}", "name": name, "input": given})
        reason = {None: "tool_use" if say.calls else "end_turn", "length": "max_tokens"}.get(say.stop, say.stop)
        return {
            "id": f"msg_{number}",
            "type": "message",
            "role": "assistant",
            "model": say.model or request.body["model"],
            "content": self.issue(content),
            "stop_reason": reason,
            "usage": {"input_tokens": say.input_tokens, "output_tokens": say.output_tokens},
        }

    def events(self, body):
        usage = body["usage"]
        start = {**body, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
        yield {"type": "message_start", "message": start}
        for index, block in enumerate(body["content"]):
            if block["type"] == "tool_use":
                empty, kind, name, text = {"input": {}}, "input_json_delta", "partial_json", as_text(block["input"])
            else:
                name = "text" if block["type"] == "text" else "signature"
                empty, kind, text = {name: ""}, f"{name}_delta", block[name]
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            for piece in [text] if name == "signature" else pieces(text):
                yield {"type": "content_block_delta", "index": index, "delta": {"type": kind, name: piece}}
            yield {"type": "content_block_stop", "index": index}
        counted = {"output_tokens": usage["output_tokens"]}
        yield {"type": "message_delta", "delta": {"stop_reason": body["stop_reason"]}, "usage": counted}
        yield {"type": "message_stop"}


class OpenAIServer(_CloudServer):
    prefix = "/v1"
    chat_path = "/v1/responses"
    fields = frozenset(
        {
            "model",
            "input",
            "tools",
            "max_output_tokens",
            "temperature",
            "reasoning",
            "store",
            "stream",
            "prompt_cache_key",
        }
    )

    def look_up(self, path, request):
        name = path.removeprefix("/v1/models/")
        self.require_model(name)
        return {"id": name, "object": "model", "created": 1, "owned_by": "openai", **self.listed}

    def texts(self, request):
        body = request.body
        require(body.get("store") is False, "the real service would keep this request")
        require(body["max_output_tokens"] >= 16, "max_output_tokens: integer below minimum value")
        for tool in body.get("tools", []):
            require(tool.keys() >= {"type", "name", "parameters", "strict"}, "Missing required parameter in tools")
        return self.follow(
            body["input"],
            call="function_call",
            result="function_call_output",
            call_id="call_id",
            user_text=lambda item: text_of(item["content"]) if item.get("role") == "user" else None,
        )

    def say(self, say, request, number):
        output = [{"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": f"sig{number}"}]
        if say.text or say.stop == "refusal":
            part = {"type": "output_text", "text": say.text, "annotations": []}
            part = {"type": "refusal", "refusal": "No."} if say.stop == "refusal" else part
            message = {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed"}
            output.append({**message, "phase": "commentary" if say.calls else "final_answer", "content": [part]})
        for i, (name, given) in enumerate(say.calls):
            ids = {"id": f"fc_{number}_{i}", "call_id": f"call_{number}_{i}"}
            output.append({"type": "function_call", **ids, "name": name, "arguments": as_text(given)})
        reason = {"refusal": None, "length": "max_output_tokens"}.get(say.stop, say.stop)
        return {
            "id": f"resp_{number}",
            "object": "response",
            "created_at": 1,
            "model": say.model or request.body["model"],
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "error": None,
            "output": self.issue(output),
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": say.input_tokens,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": say.output_tokens,
                "output_tokens_details": {"reasoning_tokens": 1},
                "total_tokens": say.input_tokens + say.output_tokens,
            },
        }

    def events(self, body):
        events = [
            {"type": "response.created", "response": {**body, "status": "in_progress", "output": [], "usage": None}}
        ]
        for index, item in enumerate(body["output"]):
            at = {"item_id": item["id"], "output_index": index, "content_index": 0, "logprobs": []}
            text = "".join(part.get("text", "") for part in item.get("content", []))
            events += [{"type": "response.output_text.delta", **at, "delta": piece} for piece in pieces(text)]
            events.append({"type": "response.output_item.done", "output_index": index, "item": item})
        events.append({"type": f"response.{body['status']}", "response": body})
        return [{**event, "sequence_number": number} for number, event in enumerate(events)]


class GoogleServer(_CloudServer):
    chat_path = "/v1/interactions"
    fields = frozenset({"model", "input", "tools", "generation_config", "continuation_token", "store", "stream"})

    def key_of(self, request):
        return request.headers.get("x-goog-api-key", "")

    def error(self, message, code):
        return {"error": {"code": code or "invalid_request", "message": message}}

    def look_up(self, path, request):
        name = path.removeprefix("/v1/models/")
        self.require_model(name)
        return {"name": f"models/{name}", "version": "001", "outputTokenLimit": 65536, **self.listed}

    def texts(self, request):
        body = request.body
        require(body.get("store") is False, "the real service would keep this request")
        known = {"max_output_tokens", "temperature", "seed", "thinking_level"}
        require(body["generation_config"].keys() <= known, "generation_config: unknown parameter")
        for tool in body.get("tools", []):
            require(tool.keys() == {"type", "name", "description", "parameters"}, "tools: unknown parameter")
        return self.follow(
            body["input"],
            call="function_call",
            result="function_result",
            call_id="id",
            user_text=lambda step: step["content"][0]["text"] if step["type"] == "user_input" else None,
        )

    def say(self, say, request, number):
        steps = [{"type": "thought", "signature": f"c2ln{number:04}"}]
        steps += [{"type": "model_output", "content": [{"type": "text", "text": say.text}]}] if say.text else []
        for i, (name, given) in enumerate(say.calls):
            steps.append({"type": "function_call", "id": f"call_{number}_{i}", "name": name, "arguments": given})
        statuses = {None: "requires_action" if say.calls else "completed", "length": "incomplete", "refusal": "failed"}
        return {
            "model": say.model or request.body["model"],
            "status": statuses.get(say.stop, say.stop),
            "steps": self.issue(steps),
            "usage": {
                "total_input_tokens": say.input_tokens,
                "total_output_tokens": say.output_tokens - 1,
                "total_thought_tokens": 1,
            },
            **({"errors": [{"code": "content_blocked", "message": "Blocked."}]} if say.stop == "refusal" else {}),
            **({"continuation_token": f"token{number}"} if say.stop == "requires_continuation" else {}),
        }

    def events(self, body):
        created = {"id": "v1_1", "status": "in_progress", "model": body["model"]}
        yield {"event_type": "interaction.created", "interaction": created}
        for index, step in enumerate(body["steps"]):
            if step["type"] == "thought":
                start, deltas = {"type": "thought"}, [{"type": "thought_signature", "signature": step["signature"]}]
            elif step["type"] == "model_output":
                start = {"type": "model_output"}
                deltas = [{"type": "text", "text": piece} for piece in pieces(step["content"][0]["text"])]
            else:
                start = {**step, "arguments": {}}
                deltas = [
                    {"type": "arguments_delta", "arguments": piece} for piece in pieces(as_text(step["arguments"]))
                ]
            yield {"event_type": "step.start", "index": index, "step": start}
            yield from ({"event_type": "step.delta", "index": index, "delta": delta} for delta in deltas)
            yield {"event_type": "step.stop", "index": index}
        ended = {name: value for name, value in body.items() if name != "steps"}
        yield {"event_type": "interaction.completed", "interaction": {"id": "v1_1", **ended}}
        yield "[DONE]"
