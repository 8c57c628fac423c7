"""Gemini CLI: a log of edits to a list of messages, or in older versions one JSON document."""

import contextlib
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from pantheon_desktop.clients.content import (
    as_text,
    at,
    binary,
    blocks_of,
    count,
    keeping_the_misshapen,
    moment,
    objects,
    string,
    unknown_record,
)
from pantheon_desktop.clients.documents import Document, json_in, optional_json, part, records_in
from pantheon_desktop.clients.folders import folder_from, stem_of
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.jsonl import Json
from pantheon_desktop.clients.protocol import Client, Entry, Identity, Part
from pantheon_desktop.clients.setup import Launcher, Setting, Setup, commands, hook_entries, mcp_entry
from pantheon_desktop.clients.tools import actions, tool_call
from pantheon_desktop.records import Turn

ACTIONS = actions(
    shell="run_shell_command",
    read="read_file",
    edit="replace edit write_file",
    plan="write_todos todo_write",
    agent="invoke_agent agent task",
    ask="ask_user",
)
_CONTEXT = re.compile(
    r"<(session_context|hook_context|system-reminder|qwen:[a-z-]+-context)>.*?(?:</\1>|\Z)", re.DOTALL
)
_REFERENCED_FILES = "\n--- Content from referenced files ---"
_FAILED = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
_PATH = re.compile(r'"(/[^"\\\n]{3,300})"')


class Gemini(Client):
    name = "gemini"
    label = "Gemini CLI"
    folder_variables = ("GEMINI_CLI_HOME",)
    mcp_names = ("gemini-cli-mcp-client",)
    program = "gemini"
    # Not SessionStart: headless, its context is glued to the prompt, and the next resume drops both.
    hooks = Hooks(
        {"BeforeAgent": "prompt", "PreCompress": "compacting"}, 16_000, announces_compaction=False, timeout=30_000
    )

    def roots(self) -> list[Path]:
        return [_folder() / "tmp"]

    def enters(self, folder: Path) -> bool:
        return folder.parent.name == "tmp" or "chats" in folder.parts[-2:]

    def is_source(self, path: Path) -> bool:
        return path.suffix in (".json", ".jsonl") and "chats" in path.parts[-3:-1]

    def parts(self, path: Path) -> Iterator[Part]:
        yield part(lambda: _read(path))

    def companions(self, path: Path) -> list[Path]:
        return [_project_folder(path) / ".project_root"]

    def importer(self, path: Path, head: str) -> Client | None:
        return self if '"projectHash"' in head[:500] else None

    def likely_window(self, model: str) -> int:
        return 1_048_576

    def setup(self, pantheon: Launcher) -> Setup:
        settings = _folder() / "settings.json"
        hooks = hook_entries(settings, pantheon, self.name, self.hooks)
        return Setup(
            [mcp_entry(settings, pantheon), *hooks, *commands(_folder() / "commands", "{{args}}", ".toml")],
            off_switches=[Setting(settings, ("hooksConfig", "enabled"), False)],
        )

    def start_arguments(self, prompt: str) -> list[str]:
        return ["-i", prompt]

    def skills_folder(self) -> Path | None:
        return _folder() / "skills"

    def resume_arguments(self, native_id: str) -> list[str]:
        return ["--resume", native_id]


def _folder() -> Path:
    return folder_from("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def _project_folder(path: Path) -> Path:
    return next((folder.parent for folder in path.parents[:2] if folder.name == "chats"), path.parent)


def _read(path: Path) -> Document | None:
    last = Entry()
    if path.suffix == ".json":
        header = json_in(path)
        lines = [{"$set": {"summary": header.get("summary")}}, *objects(header.get("messages"))]
    else:
        lines = list(records_in(path, lambda line: "type" in line and "id" in line, last))
        header = next((line for line in lines if "projectHash" in line), {})
    if not lines:
        return None
    parent = stem_of(path.parent) if path.parent.parent.name == "chats" else None
    identity = Identity(string(header.get("sessionId")) or stem_of(path), _cwd(path, header, lines), parent)
    by_agent = header.get("kind") == "subagent"
    if not by_agent:
        titles = (string(at(line, "$set", "summary")) for line in reversed(lines))
        last.facts["title"] = next(filter(None, titles), "")
    return Document(identity, [*_entries(identity.native_id, lines, by_agent=by_agent), last])


def _cwd(path: Path, header: Json, lines: list[Json]) -> str:
    """The file has only a hash of it."""
    with contextlib.suppress(OSError, ValueError):
        return (_project_folder(path) / ".project_root").read_text(encoding="utf-8").strip()
    known = at(optional_json(_folder() / "projects.json"), "projects") or ()
    mentioned = (PurePosixPath(found) for line in lines[:200] for found in _PATH.findall(as_text(line)))
    guesses = [*known, *(str(folder) for file in mentioned for folder in (file, *file.parents))]
    return next((g for g in guesses if hashlib.sha256(g.encode()).hexdigest() == header.get("projectHash")), "")


def _replayed(lines: list[Json]) -> list[Json]:
    """Each message as last written, and the rewinds. Patches only shape what the model sees."""
    kept: dict[object, Json] = {}
    copies: set[object] | None = None
    dropped: set[object] = set()
    for number, line in enumerate(lines):
        for message in objects(at(line, "$set", "messages")):
            kept.setdefault(string(message.get("id")) or number, message)
        name = string(line.get("id")) or number
        if "$patch" in line:
            dropped, copies = dropped | (copies or set()), None
        elif not ("$set" in line or "projectHash" in line):
            # After a summary come a canned reply and copies under new ids, which have no token count of their own.
            if copies is not None and "tokens" in line and name not in kept:
                copies = None
            if copies is not None and name not in kept:
                copies.add(name)
            elif name not in kept and _text(line.get("content"), Entry()).startswith("<state_snapshot>"):
                copies = set()
            if name not in kept or not _text(line.get("content"), Entry()).startswith("<session_context>"):
                kept[name] = line  # The opening context is written again at each resume, with a new time.
    return [line for name, line in kept.items() if name not in dropped and name not in (copies or ())]


def _entries(session: str, lines: list[Json], *, by_agent: bool) -> Iterator[Entry]:
    replied_since: dict[str, bool] = {}
    answered: set[str] = set()
    for line in _replayed(lines):
        if target := string(line.get("$rewindTo")):
            if replied_since.get(target):  # Or the client only took back a prompt that failed.
                yield Entry(follows=f"{session}/before/{target}", rewinds=True)
            continue
        name, time = string(line.get("id")), moment(line.get("timestamp"))
        entry = Entry(key=name, content=line.get("content") if name else line, time=time)
        more: list[Entry] = []
        with keeping_the_misshapen(line, entry):
            if line.get("type") == "gemini":
                replied_since = dict.fromkeys(replied_since, True)
                more = _reply(line, entry, answered)
            elif line.get("type") == "user":
                replied_since[name] = False
                yield Entry(link=f"{session}/before/{name}")
                entry.link = f"{session}/{name}"
                _user(line, entry, answered, by_agent=by_agent)
            else:
                entry.turns = [Turn(kind="other", text=_text(line["content"], entry)) if name else unknown_record(line)]
        yield from (entry, *more)


def _user(message: Json, entry: Entry, answered: set[str], *, by_agent: bool) -> None:
    parts = blocks_of(message["content"])
    for response in filter(None, (one.get("functionResponse") for one in parts)):
        if response.get("id") not in answered:  # Most repeat the result that the call has.
            entry.turns.append(result_of(response))
    text = _text([one for one in parts if "functionResponse" not in one], entry)
    if text.startswith("<state_snapshot>"):
        entry.turns.append(Turn(kind="summary", text=text, compaction=True))
    elif text.startswith("I ran the following shell command"):
        entry.turns.append(Turn(kind="other", text=text))
    else:
        entry.turns.append(Turn(kind="injected", text=text) if by_agent else typed(text, entry))


def typed(text: str, entry: Entry) -> Turn:
    words, _, files = text.partition(_REFERENCED_FILES)
    entry.asides = [*(match[0] for match in _CONTEXT.finditer(words)), *filter(None, [files.strip()])]
    return Turn(kind="prompt", text=_CONTEXT.sub("", words).strip())


def _reply(message: Json, entry: Entry, answered: set[str]) -> list[Entry]:
    """Its calls and their results are added to it later, so each is an entry of its own."""
    thoughts = (
        f"{string(one.get('subject'))}\n{string(one.get('description'))}" for one in objects(message.get("thoughts"))
    )
    entry.turns = [Turn(kind="thinking", text="\n\n".join(map(str.strip, thoughts))), Turn(kind="reply")]
    entry.turns[1].text = _text(message.get("content"), entry)
    tokens = count(at(message, "tokens", "input"))
    more = [Entry(key=entry.key, facts={"tokens": tokens, "model": string(message.get("model"))}, time=entry.time)]
    results = []
    for call in objects(message.get("toolCalls")):
        name, call_id = string(call.get("name")), string(call.get("id"))
        turn = tool_call(name, ACTIONS.get(name, ""), call_id, call.get("args"))
        more.append(Entry(key=f"{entry.key}/{call_id}", content=name, turns=[turn], time=entry.time))
        if call.get("result") or call.get("status") in ("success", "error", "cancelled"):
            answered.add(call_id)
            time = moment(call.get("timestamp")) or entry.time
            results.append(Entry(key=f"{entry.key}/{call_id}/result", turns=[_result(call)], time=time))
    return more + results


def _result(call: Json) -> Turn:
    responses = [
        result_of(one["functionResponse"]) for one in blocks_of(call.get("result")) if "functionResponse" in one
    ]
    text, shown = "\n".join(turn.text for turn in responses), string(call.get("resultDisplay"))
    failed = call.get("status") == "error" or any(turn.failed for turn in responses)
    is_shortened = text.startswith("Output too large")
    whole = shown if not text or (is_shortened and len(shown) > len(text)) else text
    cut = is_shortened and whole is text
    return Turn(kind="tool_result", text=whole, call=string(call.get("id")), failed=failed, cut=cut)


def result_of(response: Json) -> Turn:
    body = response.get("response")
    text = as_text(at(body, "output") or at(body, "error") or body or "")
    text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    failed = bool(at(body, "error") or (response.get("name") == "run_shell_command" and _FAILED.search(text[-300:])))
    return Turn(kind="tool_result", text=text, call=string(response.get("id")), failed=failed)


def _text(content: object, entry: Entry) -> str:
    return "\n".join(filter(None, (text_of_part(one, entry) for one in blocks_of(content))))


def text_of_part(one: Json, entry: Entry) -> str:
    if "inlineData" in one:
        return binary(string(at(one, "inlineData", "mimeType")) or "attachment", entry)
    return as_text(one.get("text", one))
