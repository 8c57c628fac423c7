"""A scripted stand-in for four model APIs. Standard library only; loopback only.

Speaks Anthropic Messages, OpenAI Responses, OpenAI Chat Completions and Gemini
generateContent. Every request is appended to a JSONL log with the reply it got.

A script is {"rules": [...], "steps": [...]}, given to `load`.
A request gets the first matching rule, else the next step if it offers tools,
else a short filler (clients make tool-less side calls for titles and the like).

  step  {"text": str, "thinking": str, "tool": {"name": str, "input": dict | str},
         "status": 400 (fail), "stall": seconds (hang mid-stream), "input_tokens": int}
  rule  {"last": regex on the last message, "body": regex on all of it, "reply": step}
"""

import json
import re
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STALL = object()  # marks the point in a stream where a step may hang


def new_id(prefix):
    return prefix + uuid.uuid4().hex[:24]


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def anthropic(step, body, usage):
    blocks = []
    if step.get("thinking"):
        blocks.append({"type": "thinking", "thinking": step["thinking"], "signature": "bW9jaw=="})
    if step.get("text"):
        blocks.append({"type": "text", "text": step["text"]})
    if tool := step.get("tool"):
        blocks.append({"type": "tool_use", "id": new_id("toolu_"), "name": tool["name"], "input": tool["input"]})
    written = (usage["input"] - usage["cached"]) * 9 // 10
    counts = {
        "input_tokens": usage["input"] - usage["cached"] - written,
        "cache_creation_input_tokens": written,
        "cache_read_input_tokens": usage["cached"],
        "output_tokens": usage["output"],
    }
    stop = "tool_use" if tool else "end_turn"
    whole = {
        "id": new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": blocks,
        "stop_reason": stop,
        "stop_sequence": None,
        "usage": counts,
    }
    opening = {**whole, "content": [], "stop_reason": None, "usage": {**counts, "output_tokens": 1}}
    events = [{"type": "message_start", "message": opening}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty = {"text": ""}
            deltas = [{"type": "text_delta", "text": part} for part in halves(block["text"])]
        elif block["type"] == "thinking":
            empty = {"thinking": "", "signature": ""}
            deltas = [
                {"type": "thinking_delta", "thinking": block["thinking"]},
                {"type": "signature_delta", "signature": block["signature"]},
            ]
        else:
            empty = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        events.append({"type": "content_block_start", "index": index, "content_block": {**block, **empty}})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events += [STALL, {"type": "content_block_stop", "index": index}]
    events.append({"type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": None}, "usage": counts})
    return whole, [*events, {"type": "message_stop"}]


def responses(step, body, usage):
    items = []
    if step.get("thinking"):
        items.append(
            {
                "type": "reasoning",
                "id": new_id("rs_"),
                "encrypted_content": "bW9jaw==",
                "summary": [{"type": "summary_text", "text": step["thinking"]}],
            }
        )
    tool = step.get("tool")
    if step.get("text"):
        items.append(
            {
                "type": "message",
                "id": new_id("msg_"),
                "role": "assistant",
                "status": "completed",
                "phase": "commentary" if tool else "final_answer",
                "content": [{"type": "output_text", "text": step["text"], "annotations": []}],
            }
        )
    if tool:
        call = {"call_id": new_id("call_"), "status": "completed", **tool}
        if isinstance(tool["input"], str):  # a free-form tool such as apply_patch
            call.update(type="custom_tool_call", id=new_id("ctc_"))
        else:
            call.update(type="function_call", id=new_id("fc_"), arguments=json.dumps(call.pop("input")))
        items.append(call)
    whole = {
        "id": new_id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "status": "completed",
        "model": body.get("model"),
        "output": items,
        "usage": {
            "input_tokens": usage["input"],
            "input_tokens_details": {"cached_tokens": usage["cached"]},
            "output_tokens": usage["output"],
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage["input"] + usage["output"],
        },
    }
    events = [{"type": "response.created", "response": {**whole, "status": "in_progress", "output": [], "usage": None}}]
    for index, item in enumerate(items):
        where = {"output_index": index, "item_id": item["id"], "content_index": 0}
        opening = {**item, "content": []} if item["type"] == "message" else item
        events.append({"type": "response.output_item.added", "output_index": index, "item": opening})
        if item["type"] == "message":
            events.append({"type": "response.content_part.added", **where, "part": {**item["content"][0], "text": ""}})
            events += [{"type": "response.output_text.delta", **where, "delta": part} for part in halves(step["text"])]
        events += [STALL, {"type": "response.output_item.done", "output_index": index, "item": item}]
    return whole, [*events, {"type": "response.completed", "response": whole}]


def chat(step, body, usage):
    message = {"role": "assistant", "content": step.get("text")}
    deltas = [{"role": "assistant", "content": ""}]
    if step.get("thinking"):
        deltas.append({"reasoning_content": step["thinking"]})
    if step.get("text"):
        deltas += [{"content": part} for part in halves(step["text"])]
    if tool := step.get("tool"):
        message["tool_calls"] = [
            {
                "index": 0,
                "id": new_id("call_"),
                "type": "function",
                "function": {"name": tool["name"], "arguments": json.dumps(tool["input"])},
            }
        ]
        deltas.append({"tool_calls": message["tool_calls"]})
    stop = "tool_calls" if tool else "stop"
    counts = {
        "prompt_tokens": usage["input"],
        "prompt_tokens_details": {"cached_tokens": usage["cached"]},
        "completion_tokens": usage["output"],
        "total_tokens": usage["input"] + usage["output"],
    }
    head = {
        "id": new_id("chatcmpl-"),
        "object": "chat.completion.chunk",
        "created": int(time.time()),
        "model": body.get("model"),
    }
    whole = {
        **head,
        "object": "chat.completion",
        "usage": counts,
        "choices": [{"index": 0, "message": message, "finish_reason": stop}],
    }
    events = [{**head, "choices": [{"index": 0, "delta": d, "finish_reason": None}]} for d in deltas]
    return whole, [
        *events,
        STALL,
        {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}]},
        {**head, "choices": [], "usage": counts},
        "[DONE]",
    ]


def gemini(step, body, usage):
    parts = [{"text": step["thinking"], "thought": True}] if step.get("thinking") else []
    if step.get("text"):
        parts.append({"text": step["text"]})
    if tool := step.get("tool"):
        parts.append({"functionCall": {"name": tool["name"], "args": tool["input"]}, "thoughtSignature": "bW9jaw=="})
    counts = {
        "promptTokenCount": usage["input"],
        "cachedContentTokenCount": usage["cached"],
        "candidatesTokenCount": usage["output"],
        "totalTokenCount": usage["input"] + usage["output"],
    }

    def chunk(some, **extra):
        return {
            "candidates": [{"index": 0, "content": {"role": "model", "parts": some}, **extra}],
            "usageMetadata": counts,
        }

    events = [chunk([part]) for part in parts[:-1]] + [STALL, chunk(parts[-1:], finishReason="STOP")]
    return chunk(parts, finishReason="STOP"), events


ROUTES = [
    ("/messages", anthropic),
    ("/responses", responses),
    ("/chat/completions", chat),
    (":generateContent", gemini),
    (":streamGenerateContent", gemini),
]


class MockModel(ThreadingHTTPServer):
    """The server. `served` lists every scripted reply with its usage; `heard` is the tail of every request."""

    daemon_threads = True

    def __init__(self, port, log_path):
        super().__init__(("127.0.0.1", port), Handler)
        self.log_path, self.lock = log_path, threading.Lock()
        self.rules, self.steps, self.served, self.last_input = [], [], [], 0
        self.stalling, self.heard = threading.Event(), ""

    def load(self, script):
        self.rules, self.steps = script.get("rules", []), list(script.get("steps", []))
        self.stalling.clear()

    def choose(self, body):
        """Return (step, usage). Input tokens follow the request's size, so they grow and drop naturally."""
        text = json.dumps(body, ensure_ascii=False)
        history = body.get("messages") or body.get("input") or body.get("contents") or [""]
        spoken = [m for m in history if not (isinstance(m, dict) and m.get("role") == "system")] or [""]
        last = json.dumps(spoken[-1], ensure_ascii=False)
        offers_tools = body.get("tools") or '"additional_tools"' in text
        with self.lock:
            step = next(
                (
                    rule["reply"]
                    for rule in self.rules
                    if re.search(rule.get("last", ""), last) and re.search(rule.get("body", ""), text)
                ),
                None,
            )
            if step is None:
                step = self.steps.pop(0) if offers_tools and self.steps else {"text": "OK.", "filler": True}
            size = step.get("input_tokens") or len(text) // 4
            usage = {
                "input": size,
                "cached": self.last_input if self.last_input < size else 0,
                "output": len(json.dumps([step.get(k) for k in ("text", "thinking", "tool")])) // 4,
            }
            if offers_tools:
                self.last_input = size
            self.heard += json.dumps(history[-4:], ensure_ascii=False)
            self.served.append({"step": step, "usage": usage})
        return step, usage

    def record(self, **entry):
        with self.lock, self.log_path.open("a", encoding="utf-8") as log:
            log.write(json.dumps(entry, ensure_ascii=False) + "\n")


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def send_json(self, value, status=200):
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        self.server.record(path=self.path)
        self.send_json({"error": {"message": "not mocked"}}, 404)

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body, path = json.loads(raw or "{}"), self.path.split("?")[0]
        if path == "/_script":
            self.server.load(body)
            return self.send_json({})
        if path.endswith(("count_tokens", ":countTokens")):
            return self.send_json({"input_tokens": len(raw) // 4, "totalTokens": len(raw) // 4})
        dialect = next((fn for suffix, fn in ROUTES if path.endswith(suffix)), None)
        if dialect is None:
            return self.do_GET()
        step, usage = self.server.choose(body)
        self.server.record(path=path, headers=dict(self.headers), body=body, reply=step, usage=usage)
        if status := step.get("status"):
            error = {"type": "invalid_request_error", "code": status, "message": step.get("message", "failed")}
            return self.send_json({"type": "error", "error": error}, status)
        whole, events = dialect(step, body, usage)
        if not (body.get("stream") or path.endswith(":streamGenerateContent")):
            return self.send_json(whole)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        try:
            for event in events:
                self.send_event(event, step)
        except ConnectionError:
            pass  # the client was interrupted

    def send_event(self, event, step):
        if event is STALL:
            if step.get("stall"):
                self.server.stalling.set()
                time.sleep(step["stall"])
            return
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        data = event if isinstance(event, str) else json.dumps(event)
        self.wfile.write(f"{name}data: {data}\n\n".encode())
