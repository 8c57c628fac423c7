"""Whose words a message holds, and the typed details that each adapter reads."""

import json

import pytest
from support import append, stored, texts, view

from pantheon_desktop.clients.adapters.codex.scripts import todo_list_in
from pantheon_desktop.clients.adapters.copilot.todos import steps_in
from pantheon_desktop.clients.folders import app_folder
from pantheon_desktop.clients.registry import CLIENTS

TIME = "2026-03-02T09:00:00Z"
NOW = 1_772_442_000_000
PLAN = "# Retries\n\n1. Wrap the client."


def write(path, *values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(value) + "\n" for value in values))
    return path


def turns_in(client, path):
    turns = []
    for part in CLIENTS[client].parts(path):
        reading = part.read(None)
        turns += [turn for entry in reading.entries() for turn in entry.turns]
        reading.close()
    return turns


def brief(details):
    """Return each detail as a line of its fields that are not empty."""
    return [" ".join(filter(None, (detail.type, detail.key, detail.text, detail.status))) for detail in details]


def details_in(client, path):
    """Return each turn that has details, as its kind followed by them."""
    return [(turn.kind, *brief(turn.details)) for turn in turns_in(client, path) if turn.details]


def prompts_in(client, path):
    return [turn.text for turn in turns_in(client, path) if turn.kind == "prompt" and turn.text]


# Codex


def test_a_codex_goal_is_one_prompt_unless_the_agent_set_it(app, codex):
    goal = {"objective": "Make the tariff tests pass.", "status": "active", "createdAt": 1}
    codex.event("thread_goal_updated", goal=goal)
    app.scan()
    codex.event("thread_goal_updated", goal=goal | {"status": "paused"})
    codex.event("thread_goal_updated", goal={"objective": "Tidy up.", "createdAt": 2}, turnId="t1")
    assert texts(app, codex, "prompt") == ["Make the tariff tests pass."]
    assert view(app, codex).title.startswith("Make the tariff tests pass")


@pytest.mark.parametrize("heading", ["## My request:", "## My request for Codex:"])
@pytest.mark.parametrize("context", ["# Context from my IDE setup:", "\n# Files mentioned by the user:"])
def test_the_codex_editors_context_is_set_apart(app, codex, context, heading):
    codex.prompt(f"{context}\n\n{heading}\nAdd retries.\n")
    assert texts(app, codex, "prompt") == ["Add retries."]
    assert texts(app, codex, "injected") == [context.strip()]


def test_a_codex_plan_and_its_approval(codex):
    codex.prompt("Implement the plan.")
    codex.reply(f"Here it is.\n<proposed_plan>\n{PLAN}\n</proposed_plan>")
    codex.prompt("Implement the plan.")
    assert details_in("codex", codex.path) == [("reply", f"plan {PLAN}"), ("injected", "approval")]
    assert prompts_in("codex", codex.path) == ["Implement the plan."]


@pytest.mark.parametrize(
    "opening", ["PLEASE IMPLEMENT THIS PLAN:\n", "A previous agent produced the plan below to accomplish the task.\n\n"]
)
def test_a_codex_approval_that_holds_the_plan(codex, opening):
    codex.prompt(opening + PLAN)
    assert details_in("codex", codex.path) == [("injected", f"plan {PLAN}", "approval")]


def test_a_codex_rollback_undoes_an_approval(app, codex):
    codex.prompt("Plan it")
    codex.reply(f"<proposed_plan>{PLAN}</proposed_plan>")
    codex.prompt("Implement the plan.")
    codex.reply("Built.")
    codex.event("thread_rolled_back", num_turns=1)
    assert texts(app, codex, "reply", abandoned=True) == ["Built."]


def test_the_body_of_a_codex_command_is_no_prompt(codex):
    codex.prompt("Generate a file named AGENTS.md that serves as a contributor guide for this repository.\nBe brief.")
    assert prompts_in("codex", codex.path) == ["/init"]


def test_codex_answers(codex):
    asked = {"questions": [{"id": "db", "question": "Which store?", "options": [{"label": "SQLite"}]}]}
    answered = {"answers": {"db": {"answers": ["SQLite", "user_note: for now"]}}}
    codex.item("function_call", name="request_user_input", call_id="c1", arguments=json.dumps(asked))
    codex.item("function_call_output", call_id="c1", output=json.dumps(answered))
    later = json.dumps([{"question": "Which port?", "answer": "8080"}])
    codex.prompt(f"<send_user_message_question_reply>\n{later}\n</send_user_message_question_reply>\n")
    assert details_in("codex", codex.path) == [
        ("tool_call", "question db Which store?", "option db SQLite"),
        ("tool_result", "answer db SQLite\nfor now"),
        ("prompt", "question 0 Which port?", "answer 0 8080"),
    ]
    assert prompts_in("codex", codex.path) == ["8080"]


def test_how_codex_is_steered_and_stopped(codex):
    codex.prompt("Ship it")
    codex.run("grep -r rejected log", "exec command rejected by user")
    codex.event("user_message", message="Not to main")
    codex.item("function_call_output", call_id="c1", output="exec command rejected by user")
    codex.item("function_call_output", call_id="c2", output="patch rejected by user approval settings")
    codex.event("turn_aborted", reason="interrupted")
    ran = "<user_shell_command>\n<command>\ngit push\n</command>\n<result>\nExit code: 1\n</result>"
    codex.item("message", role="user", content=[{"type": "input_text", "text": ran}])
    codex.prompt("Again")
    codex.event("task_complete", error={"message": "Try later.", "codex_error_info": "usage_limit_exceeded"})
    assert details_in("codex", codex.path) == [
        ("prompt", "mid_turn"),
        ("tool_result", "refusal"),
        ("other", "interruption"),
        ("other", "user_command git push"),
        ("other", "limit Try later."),
    ]
    assert [turn.kind for turn in turns_in("codex", codex.path) if turn.failed] == ["tool_result", "other"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('await tools.update_plan({"plan": [{"step": "A", "status": "completed"}]})', ["todo_list", "step 0 A done"]),
        ('tools.update_plan({plan: [{step: "a: b,]", status: "pending"},]});', ["todo_list", "step 0 a: b,] pending"]),
        ("tools.update_plan({plan: steps})", []),
        ("text('tools.update_plan({\"plan\": []})')", []),
    ],
)
def test_a_to_do_list_in_a_codex_script(script, expected):
    assert brief(todo_list_in(script)) == expected


# Gemini CLI and Qwen Code


def gemini_chat(home, *lines):
    header = {"sessionId": "chat-1", "projectHash": "0", "kind": "main"}
    return write(home / ".gemini/tmp/shop/chats/session-1.jsonl", header, *lines)


def message(name, kind, text, **fields):
    return {"id": name, "timestamp": TIME, "type": kind, "content": [{"text": text}], **fields}


def gemini_call(name, tool, arguments, status="success", **response):
    result = [{"functionResponse": {"id": name, "name": tool, "response": response}}]
    call = {"id": name, "name": tool, "args": arguments, "status": status, "result": result}
    return message(name, "gemini", "", toolCalls=[call])


@pytest.mark.parametrize("is_one_list", [True, False])
def test_a_gemini_summary_may_open_with_a_scratchpad(app, home, is_one_list):
    summary = "<scratchpad>Nothing is missing.</scratchpad>\n<state_snapshot>Retries.</state_snapshot>"
    rewritten = [message("3", "user", summary), message("4", "gemini", "Got it.")]
    rewritten += [message("5", "user", "Add retries."), message("6", "gemini", "Added.")]
    if is_one_list:
        compaction = [{"$set": {"messages": rewritten}}]
    else:
        compaction = [*rewritten, {"$patch": {"removeIds": ["1", "2"]}}]
    gemini_chat(
        home,
        message("1", "user", "Add retries."),
        message("2", "gemini", "Added.", tokens={"input": 9}),
        *compaction,
        message("7", "user", "Now add a timeout."),
    )
    assert texts(app, "chat-1", "prompt") == ["Add retries.", "Now add a timeout."]
    assert texts(app, "chat-1", "reply") == ["Added."]
    assert texts(app, "chat-1", "summary") == [summary]
    assert app.sessions()[0].compactions == 1


def test_what_gemini_sends_in_the_users_name(app, home):
    steering = "User steering update:\n<user_input>\nUse tabs\n</user_input>\nInternal instruction: Re-evaluate."
    path = gemini_chat(
        home,
        message("1", "user", "You are a designer. Never use red.", displayContent=[{"text": "/design the banner"}]),
        message("2", "user", steering),
        message("3", "user", "System: Potential loop detected. Step back."),
    )
    assert texts(app, "chat-1", "prompt") == ["/design the banner", "Use tabs"]
    assert texts(app, "chat-1", "injected")[0] == "You are a designer. Never use red."
    assert details_in("gemini", path) == [("prompt", "mid_turn")]


def test_a_gemini_plan_is_read_from_the_edits_to_its_file(home):
    file = {"file_path": "/work/plans/retries.md"}
    proposal = {"plan_filename": "retries.md"}
    refused = "Plan rejected. User feedback: Too broad\n\nThe plan is stored at: retries.md"
    path = gemini_chat(
        home,
        gemini_call("1", "write_file", file | {"content": "Wrap everything."}),
        gemini_call("2", "exit_plan_mode", proposal, output=refused),
        gemini_call("3", "replace", file | {"old_string": "everything", "new_string": "the client"}),
        gemini_call("4", "exit_plan_mode", proposal, output="Plan approved. Switching to Default mode."),
        gemini_call("5", "replace", file | {"old_string": "a loose match", "new_string": "anything"}),
        gemini_call("6", "exit_plan_mode", proposal),
    )
    assert details_in("gemini", path) == [
        ("tool_call", "plan Wrap everything."),
        ("tool_result", "refusal Too broad"),
        ("tool_call", "plan Wrap the client."),
        ("tool_result", "approval"),
    ]


def test_geminis_dialogs_and_notices(home):
    ran = "I ran the following shell command:\n```sh\necho \\`x\\`\n```\n\nThis produced the following result:\n```\n"
    path = gemini_chat(
        home,
        gemini_call("1", "ask_user", {"questions": [{"question": "Port?"}]}, output='{"answers":{"0":"8080"}}'),
        gemini_call("2", "replace", {}, "cancelled", error="[Operation Cancelled] Reason: User denied execution."),
        message("3", "info", "Request cancelled."),
        message("4", "user", ran + "Command exited with code 127.\n```"),
        message("5", "error", "[API Error: RESOURCE_EXHAUSTED]"),
    )
    assert details_in("gemini", path) == [
        ("tool_call", "question 0 Port?"),
        ("tool_result", "answer 0 8080"),
        ("tool_result", "refusal"),
        ("other", "interruption"),
        ("other", "user_command echo `x`"),
        ("other", "limit [API Error: RESOURCE_EXHAUSTED]"),
    ]
    assert turns_in("gemini", path)[-2].failed


def qwen_chat(home, *rows):
    common = {"sessionId": "chat-2", "cwd": "/work/shop", "timestamp": TIME}
    rows = [common | {"uuid": f"u{number}"} | row for number, row in enumerate(rows)]
    return write(home / ".qwen/projects/shop/chats/chat-2.jsonl", *rows)


def qwen_row(kind, part, **fields):
    return {"type": kind, "message": {"parts": [part]}, **fields}


def qwen_system(subtype, **payload):
    return {"type": "system", "subtype": subtype, "systemPayload": payload}


def test_what_qwen_sends_in_the_users_name(home):
    steering = {"subtype": "mid_turn_user_message", "systemPayload": {"displayText": "Use tabs"}}
    path = qwen_chat(
        home,
        qwen_system("slash_command", rawCommand="/stats", sentToModel=False),
        qwen_system("slash_command", rawCommand="/design the banner", sentToModel=True),
        qwen_row("user", {"text": "You are a designer."}),
        qwen_row("user", {"text": "[User message received during tool execution]: Use tabs"}, **steering),
        qwen_system("goal_state", cause="create", snapshot={"goal": {"objective": "Pass the tests"}}),
        qwen_system("goal_state", cause="turn_finished", snapshot={"goal": {"objective": "Pass the tests"}}),
        qwen_system("slash_command", rawCommand="/blocked", sentToModel=True),
        qwen_row("user", {"text": "Never mind"}, timestamp="2026-03-02T09:01:00Z"),
    )
    assert prompts_in("qwen", path) == ["/design the banner", "Use tabs", "Pass the tests", "/blocked", "Never mind"]
    assert details_in("qwen", path) == [("prompt", "mid_turn")]


def test_qwens_plans_answers_and_recaps(home):
    approved = {"name": "exit_plan_mode", "response": {"output": "User approved. You can now start coding."}}
    shown = {"type": "ask_user_question_answers", "answers": [{"question": "Port?", "answer": "8080"}]}
    answered = {"name": "ask_user_question", "response": {"output": "**Port**: 8080"}}
    path = qwen_chat(
        home,
        qwen_row("assistant", {"functionCall": {"name": "exit_plan_mode", "args": {"plan": PLAN}}}),
        qwen_row("tool_result", {"functionResponse": approved}),
        qwen_row("tool_result", {"functionResponse": answered}, toolCallResult={"resultDisplay": shown}),
        qwen_system("slash_command", outputHistoryItems=[{"type": "away_recap", "text": "Retries are in."}]),
    )
    assert details_in("qwen", path) == [
        ("tool_call", f"plan {PLAN}"),
        ("tool_result", "approval"),
        ("tool_result", "question 0 Port?", "answer 0 8080"),
        ("other", "recap Retries are in."),
    ]


# Copilot CLI


def copilot_session(home, *events):
    events = [("session.start", {"sessionId": "chat-3", "context": {"cwd": "/work/shop"}}), *events]
    rows = [
        {"type": kind, "id": f"e{index}", "timestamp": TIME, "data": data} for index, (kind, data) in enumerate(events)
    ]
    return write(home / ".copilot/session-state/chat-3/events.jsonl", *rows)


def copilot_call(tool, arguments, output, *, success=True):
    request = {"name": tool, "toolCallId": "c1", "arguments": arguments}
    result = {"toolCallId": "c1", "success": success, "result": {"content": output}}
    return ("assistant.message", {"toolRequests": [request]}), ("tool.execution_complete", result)


def test_copilots_dialogs_and_stops(home):
    path = copilot_session(
        home,
        *copilot_call("ask_user", {"question": "Port?", "choices": ["80"]}, "User responded: 8080"),
        *copilot_call("view", {"path": "log"}, "User selected: nothing"),
        *copilot_call("exit_plan_mode", {}, "Plan not approved. User feedback:\n\nLess\n\nPlease update the plan."),
        *copilot_call("exit_plan_mode", {"summary": PLAN}, "Plan approved! Exited plan mode."),
        *copilot_call("bash", {}, "The user rejected this tool call. User feedback: Never push", success=False),
        ("user.message", {"content": "Use tabs", "delivery": "steering"}),
        ("user.message", {"content": "Keep going", "isAutopilotContinuation": True}),
        ("abort", {"reason": "user_initiated"}),
        ("session.error", {"errorType": "quota", "message": "No requests are left."}),
    )
    assert details_in("copilot", path) == [
        ("tool_call", "question 0 Port?", "option 0 80"),
        ("tool_result", "answer 0 8080"),
        ("tool_result", "refusal Less"),
        ("tool_call", f"plan {PLAN}"),
        ("tool_result", "approval"),
        ("tool_result", "refusal Never push"),
        ("prompt", "mid_turn"),
        ("other", "interruption"),
        ("other", "limit No requests are left."),
    ]
    assert prompts_in("copilot", path) == ["Use tabs"]


@pytest.mark.parametrize(("code", "failed"), [(0, False), (2, True)])
def test_an_older_copilot_gives_the_exit_code_in_the_output(home, code, failed):
    path = copilot_session(home, *copilot_call("bash", {"command": "make"}, f"done\n<exited with exit code {code}>"))
    assert turns_in("copilot", path)[-1].failed == failed


def test_a_copilot_users_command_may_end_in_a_later_scan(app, home):
    path = copilot_session(home, ("tool.user_requested", {"toolCallId": "c1", "arguments": {"command": "git push"}}))
    app.scan()
    result = {"toolCallId": "c1", "isUserRequested": True, "success": False, "result": {"content": "denied"}}
    event = {"type": "tool.execution_complete", "id": "last", "timestamp": TIME, "data": result}
    append(path, json.dumps(event).encode() + b"\n")
    assert texts(app, "chat-3", "other")[-1] == "! git push\ndenied"
    assert app.show("chat-3").turns[-1].failed
    assert b'{"type":"user_command","text":"git push"}' in stored(app)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            "INSERT INTO todos (id, title) VALUES ('a', 'Don''t (yet); wait'), ('b', 'Test, then ship');"
            "INSERT INTO todo_deps (todo_id, depends_on) VALUES ('b', 'a')",
            ["step a Don't (yet); wait pending", "step b Test, then ship pending"],
        ),
        ("UPDATE todos SET status = 'done' WHERE id IN (\n'a', 'b'\n);", ["step a done", "step b done"]),
        ("update todos set status='in_progress', updated_at=datetime('now') where id='a'", ["step a active"]),
        ("UPDATE todos SET status = 'done' WHERE id = 'a' AND status = 'blocked'", []),
        ("DELETE FROM todos WHERE id = 'a'", ["step a dropped"]),
        ("DELETE FROM todos; SELECT * FROM todos", ["todo_list"]),
    ],
)
def test_copilots_to_do_list(query, expected):
    assert brief(steps_in(query)) == expected


# The others


def test_how_pi_is_stopped(pi):
    pi.assistant({"type": "text", "text": "Half"}, stopReason="aborted")
    pi.assistant({"type": "text", "text": ""}, stopReason="error", errorMessage="429 Too many requests")
    pi.entry("message", message={"role": "bashExecution", "command": "make", "output": "no", "exitCode": 2})
    assert details_in("pi", pi.path) == [
        ("other", "interruption"),
        ("other", "limit 429 Too many requests"),
        ("other", "user_command make"),
    ]
    assert turns_in("pi", pi.path)[-1].failed


def test_a_cursor_plan_and_its_approval(home):
    def row(role, **block):
        return {"role": role, "message": {"content": [block]}}

    approval = "Retries\n\nImplement the plan as specified, it is attached for your reference. Do NOT edit the plan."
    command = "<cursor_commands>Never sign.</cursor_commands>\n<user_query>\n/commit now\n</user_query>"
    plan = {"plan": PLAN, "todos": [{"id": "a", "content": "Wrap"}]}
    path = write(
        home / ".cursor/projects/shop/agent-transcripts/chat-4.jsonl",
        row("assistant", type="tool_use", name="AskQuestion", input={"questions": [{"id": "p", "prompt": "Port?"}]}),
        row("assistant", type="tool_use", name="CreatePlan", input=plan),
        row("user", type="text", text=f"<user_query>\n{approval}\n</user_query>"),
        row("user", type="text", text=command),
    )
    assert details_in("cursor", path) == [
        ("tool_call", "question p Port?"),
        ("tool_call", f"plan {PLAN}", "todo_list", "step a Wrap pending"),
        ("injected", "approval"),
    ]
    assert prompts_in("cursor", path) == ["/commit now"]


def test_opencodes_details(home):
    def tool(name, arguments, status="completed", **state):
        return {"type": "tool", "tool": name, "callID": name, "state": {"status": status, "input": arguments, **state}}

    refused = "The user rejected permission to use this specific tool call with the following feedback: Never push"
    work = [
        tool("write", {"filePath": ".opencode/plans/1.md", "content": PLAN}),
        tool("plan_exit", {}),
        tool("question", {"questions": [{"question": "Ports?"}]}, metadata={"answers": [["80", "443"]]}),
        tool("bash", {"command": "git push"}, "error", error=refused),
    ]
    announcement = {"type": "text", "text": "The following tool was executed by the user", "synthetic": True}
    messages = [
        ({"role": "assistant", "time": {"created": NOW, "completed": NOW + 9}}, work),
        ({"role": "user", "time": {"created": NOW + 5}}, [{"type": "text", "text": "Use tabs"}]),
        ({"role": "assistant", "error": {"name": "MessageAbortedError"}}, []),
        ({"role": "user"}, [announcement]),
        ({"role": "assistant"}, [tool("bash", {"command": "ls"}, output="a.py")]),
        ({"role": "user"}, [{"type": "subtask", "command": "review", "prompt": "You are a reviewer."}]),
        ({"role": "assistant", "error": {"data": {"message": "Slow down", "statusCode": 429}}}, []),
    ]
    listed = [{"info": info, "parts": parts} for info, parts in messages]
    path = write(home / "export.json", {"info": {"id": "ses_1"}, "messages": listed})
    assert details_in("opencode", path) == [
        ("tool_call", f"plan {PLAN}"),
        ("tool_call", "question 0 Ports?"),
        ("tool_result", "approval"),
        ("tool_result", "answer 0 80, 443"),
        ("tool_result", "refusal Never push"),
        ("prompt", "mid_turn"),
        ("other", "interruption"),
        ("other", "user_command ls"),
        ("other", "limit Slow down"),
    ]
    assert prompts_in("opencode", path) == ["Use tabs", "/review"]


def test_the_answer_to_clines_question(home):
    asked = {"type": "tool_use", "id": "c1", "name": "ask_question", "input": {"question": "Port?"}}
    answered = {"type": "tool_result", "tool_use_id": "c1", "content": "8080"}
    messages = [{"role": "assistant", "content": [asked]}, {"role": "user", "content": [answered]}]
    path = write(home / ".cline/data/sessions/1/1.messages.json", {"sessionId": "1", "messages": messages})
    assert details_in("cline", path) == [("tool_call", "question 0 Port?"), ("tool_result", "answer 0 8080")]


def test_the_details_of_an_editors_task():
    shown = [
        ("say", "text", "Add retries"),
        ("ask", "followup", json.dumps({"question": "Port?", "suggest": [{"answer": "80"}]})),
        ("say", "task_progress", "- [x] Read\n- [ ] Wrap"),
        ("ask", "api_req_failed", "Connection error."),
    ]
    messages = [
        {"ts": NOW + index, "type": way, way: kind, "text": text} for index, (way, kind, text) in enumerate(shown)
    ]
    path = write(app_folder("Code") / "User/globalStorage/saoudrizwan.claude-dev/tasks/1/ui_messages.json", messages)
    assert details_in("cline", path) == [
        ("reply", "question 0 Port?", "option 0 80"),
        ("other", "todo_list", "step 0 Read done", "step 1 Wrap pending"),
        ("other", "error Connection error."),
    ]


def test_vs_codes_details():
    todos = {"todoList": [{"id": 1, "title": "Wrap", "status": "in-progress"}]}
    calls = [
        {"id": "c1", "name": "manage_todo_list", "arguments": json.dumps(todos)},
        {"id": "c2", "name": "run_in_terminal", "arguments": json.dumps({"command": "make"})},
    ]
    run = {"commandLine": {"original": "make"}, "terminalCommandState": {"exitCode": 2}}
    result = {
        "metadata": {"toolCallRounds": [{"toolCalls": calls}], "toolCallResults": {"c2": "no rule"}},
        "errorDetails": {"message": "Wait a while.", "isRateLimited": True},
    }
    shown = [{"kind": "toolInvocationSerialized", "toolSpecificData": run}]
    requests = [
        {"requestId": "1", "message": {"text": "Plan it"}, "response": [{"value": PLAN}]},
        {"requestId": "2", "message": {"text": "Start implementation"}, "response": shown, "result": result},
        {"requestId": "3", "message": {"text": "Go on"}, "isCanceled": True},
    ]
    path = write(app_folder("Code") / "User/workspaceStorage/a/chatSessions/1.json", {"requests": requests})
    assert details_in("vscode", path) == [
        ("reply", f"plan {PLAN}"),
        ("injected", "approval"),
        ("tool_call", "todo_list", "step 1 Wrap active"),
        ("other", "limit Wait a while."),
        ("other", "interruption"),
    ]
    assert [turn.text for turn in turns_in("vscode", path) if turn.failed] == ["no rule"]


def test_aiders_details(home):
    lines = ["#### /git push", "> ^C again to exit", "#### !make", "> litellm.RateLimitError: Slow down"]
    path = home / ".aider.chat.history.md"
    path.write_text("# aider chat started at 2026-03-02 09:00:00\n" + "".join(f"{line}  \n" for line in lines))
    assert details_in("aider", path) == [
        ("other", "user_command git push"),
        ("other", "interruption"),
        ("other", "user_command make"),
        ("other", "limit litellm.RateLimitError: Slow down"),
    ]
