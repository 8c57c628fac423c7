"""What goes in which section."""

import json

import pytest
from support import git, in_force, section, talk

from pantheon_desktop.demo.transcripts import ClaudeTranscript

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


@pytest.mark.parametrize(
    "change",
    [
        "Actually, use Postgres.",
        "Use Postgres instead.",
        "Use Postgres instead of SQLite.",
        "Scratch that, let's go with Postgres.",
        "Switch from SQLite to Postgres.",
        "Drop SQLite. We'll go with Postgres.",
        "No, use Postgres.",
        "Change of plan: Postgres.",
        "Don't use SQLite after all, use Postgres.",
        "Replace SQLite with Postgres.",
    ],
)
def test_a_replaced_decision_stands_only_under_rejected_with_its_replacement(app, claude, change):
    talk(claude, "Make the orders survive a restart.", "They are only in memory.", "Use SQLite for the orders.")
    claude.edit("store.py", "memory", "sqlite")
    claude.reply("The store now keeps orders in SQLite.")
    talk(claude, change, "Understood.", "Add a health endpoint.", "Added `/health`.")
    text = app.handoff().text
    assert "Use SQLite for the orders." in section(text, "Rejected")
    assert "Replaced by" in section(text, "Rejected")
    assert "Postgres" in section(text, "Decisions") + section(text, "Constraints")
    assert "SQLite for the orders" not in in_force(text)
    assert "orders in SQLite" not in in_force(text)


def test_a_decision_that_is_named_is_replaced_however_long_ago_it_was_made(app, claude):
    talk(claude, "Build the order service.", "Started.", "Use Redis for the cache.", "The cache now uses Redis.")
    for number in range(8):
        talk(claude, f"Add endpoint_{number} to the service.", f"Added endpoint_{number}.")
    talk(claude, "Use memcached instead of Redis.", "Done.", "Write the docs.", "Written.")
    assert "Use Redis for the cache." not in in_force(app.handoff().text)


def test_a_decision_can_come_back(app, claude):
    talk(claude, "Build the order service.", "Ok.", "Use SQLite for storage.", "Ok.", "Use Postgres instead.", "Ok.")
    talk(claude, "Go back to SQLite.", "Ok.", "Write the docs.", "Written.")
    text = app.handoff().text
    assert "Go back to SQLite." in section(text, "Decisions")
    assert "Use Postgres instead." not in in_force(text)


def test_an_objective_that_was_replaced_gives_way(app, claude):
    talk(claude, "Write the exporter in Rust.", "Ok.", "Scratch that, write the exporter in Go.", "Ok.")
    talk(claude, "Add a flag for the output folder.", "Added.")
    text = app.handoff().text
    assert "in Go" in section(text, "Objective")
    assert "Rust" not in in_force(text)


@pytest.mark.parametrize(
    ("rule", "later"),
    [
        ("Always indent with tabs.", "Never indent with tabs."),
        ("Never use Redis.", "Actually, you can use Redis now."),
        ("The timeout must be 30 seconds.", "The timeout must be 60 seconds."),
    ],
)
def test_the_users_latest_word_on_a_rule_wins(app, claude, rule, later):
    talk(claude, f"Build the order service. {rule}", "Ok.", "Add a list endpoint.", "Added.", later, "Ok.")
    text = app.handoff().text
    assert rule in section(text, "Rejected")
    assert rule not in in_force(text)
    assert later in in_force(text)


@pytest.mark.parametrize(
    "later",
    [
        "Explain how Redis differs from SQLite.",
        "Remove the Redis client that you added.",
        "Why did you add Redis?",
        "Actually, use a queue instead.",
        "Use a dict instead of Redis.",
        "No, revert that.",
        "Use Redis in the benchmark script only.",
    ],
)
def test_a_rule_survives_what_does_not_withdraw_it(app, claude, later):
    talk(claude, "Build the order service. Never add Redis.", "I replaced the dict with Redis.", later, "Ok.")
    assert "Never add Redis." in section(app.handoff().text, "Constraints")


@pytest.mark.parametrize("joint", [", but", " and", ";"])
def test_a_rule_outlives_the_choice_that_it_shared_a_sentence_with(app, claude, joint):
    talk(claude, "Build the order service.", "Ok.", f"Use SQLite{joint} never store card numbers.", "Ok.")
    talk(claude, "Use Postgres instead of SQLite.", "Ok.")
    text = app.handoff().text
    assert "never store card numbers." in section(text, "Constraints")
    assert "Use SQLite" not in in_force(text)


def handoff_after(app, session, *prompts):
    for prompt in ("Build the invoice export.", *prompts, "Now write the README"):
        talk(session, prompt, "Done.")
    return app.handoff().text


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Use black for formatting.", "we use ruff format here, not black"),
        ("Set the retry limit to 5.", "make that 8"),
        ("Use Redis for the cache.", "use Memcached for the cache"),
        ("Add a Redis cache.", "stale data everywhere. rip the cache out"),
        ("Don't use lodash.", "scratch that last one, lodash is already in the bundle"),
        ("Don't push.", "ok push"),
    ],
)
def test_everyday_wording_replaces(app, claude, earlier, later):
    text = handoff_after(app, claude, earlier, later)
    assert earlier in section(text, "Rejected")
    assert earlier not in in_force(text)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("You must keep the audit log.", "do not get rid of the audit log"),
        ("Always use Postgres.", "never replace Postgres with SQLite"),
        ("Use Postgres for the queue.", "don't drop Postgres, we need it"),
        ("It must work on Python 3.9.", "It must also work on Python 3.13."),
        ("Never touch alpha, it belongs to team 1.", "Never touch beta, it belongs to team 2."),
        ("use JSON for the config", "actually use a bigger font in the header"),
        ("Use pytest for the tests.", "Also use hypothesis for the tests."),
        ("Don't add any new dependencies.", "ok you can add tenacity, just that one"),
        ("Never push.", "ok push"),
    ],
)
def test_everyday_wording_that_does_not_replace(app, claude, earlier, later):
    text = in_force(handoff_after(app, claude, earlier, later))
    assert earlier in text
    assert later in text


def test_an_option_can_be_picked_some_prompts_later(app, claude):
    talk(claude, "Speed up the report.", "1. Add a Redis cache\n2. Add an index\n\nWhich?", "1", "Done.")
    talk(claude, "Add a footer.", "Done.", "rip the cache out and do 2", "Done.", "Write the README.", "Done.")
    text = app.handoff().text
    assert "Add an index" in section(text, "Decisions")
    assert "Add a Redis cache" not in in_force(text)


def test_a_request_with_a_limit_in_it_is_still_the_objective(app, claude):
    talk(claude, "The dashboard takes 9s to load. Figure out why and get it under 2s.", "Done. Anything else?")
    text = app.handoff().text
    assert "Figure out why" in section(text, "Objective")
    assert "## Immediate" not in text


def test_unrelated_choices_both_stand(app, claude):
    talk(
        claude, "Build the order service.", "Ok.", "Use SQLite for storage.", "Ok.", "Use pytest for the tests.", "Ok."
    )
    talk(claude, "Fix issue 12.", "Fixed.", "Fix issue 13.", "Fixed.")
    assert "## Rejected" not in app.handoff().text


def test_an_approach_that_the_user_turns_down_is_rejected(app, claude):
    claude.prompt("Make the report faster.")
    claude.edit("report.py", "a", "b")
    claude.reply("I added a background thread that warms a global cache.")
    talk(claude, "No, that hides the problem. Fix the query.", "Added an index on `orders.day`.")
    text = app.handoff().text
    assert "background thread" in section(text, "Rejected")
    assert "background thread" not in in_force(text)


@pytest.mark.parametrize("answer", ["2", "option 2", "the second one", "postgres", "ok, 2"])
def test_a_short_answer_is_kept_with_its_question_and_what_it_picks(app, claude, answer):
    talk(claude, "Pick a database for us", "1. SQLite, in a file\n2. Postgres, on a server\n\nWhich database?", answer)
    claude.reply("Understood.")
    talk(claude, "Write the schema.", "Written.")
    text = app.handoff().text
    assert f'"{answer}"' in section(text, "Decisions")
    assert 'Chose: "2. Postgres, on a server"' in section(text, "Decisions")
    assert "Which database?" in section(text, "Decisions")
    assert "SQLite" not in in_force(text)


@pytest.mark.parametrize("answer", ["yes", "no", "y"])
def test_yes_and_no_are_kept_with_their_question(app, claude, answer):
    talk(claude, "Tidy the tables", "One is unused. Shall I drop the legacy_orders table?", answer, "Understood.")
    talk(claude, "Write the schema.", "Written.")
    assert f'"{answer}"' in section(app.handoff().text, "Decisions")
    assert "drop the legacy_orders table?" in section(app.handoff().text, "Decisions")


def test_answers_and_refusals_given_in_the_clients_dialogs_are_the_users(app, claude, codex):
    claude.prompt("Add a login page")
    answered = 'User has answered your questions: "Which provider?"="Keycloak". You can now continue.'
    claude.tool("AskUserQuestion", {"questions": [{"question": "Which provider?"}]}, answered)
    reason = f"{REFUSED} To tell you how to proceed, the user said:\nNever store the token in a cookie."
    claude.tool("Edit", {"file_path": "/work/shop/auth.py", "new_string": "x"}, reason, failed=True)
    claude.reply("I will keep the token in memory.")
    text = app.handoff(claude.id).text
    assert "Keycloak" in section(text, "Decisions")
    assert "Which provider?" in section(text, "Decisions")
    assert "Never store the token in a cookie." in section(text, "Constraints")
    assert "auth.py" not in section(text, "Active Artifacts")

    codex.prompt("Add a login page")
    asked = {"questions": [{"id": "idp", "question": "Which provider?"}]}
    codex.item("function_call", name="request_user_input", call_id="c", arguments=json.dumps(asked))
    codex.item("function_call_output", call_id="c", output=json.dumps({"answers": {"idp": {"answers": ["Okta"]}}}))
    assert '"Okta"' in section(app.handoff(codex.id).text, "Decisions")


@pytest.mark.parametrize(
    "pasted",
    [
        "```\nYou must restart the daemon.\n```",
        "error: you must be root to do that",
        "$ make\nwarning: deprecated\nYou must never call init twice.\nerror: failed",
        "2026-03-02 09:00:01 WARN pool\nAlways close the connection.\n2026-03-02 09:00:02 ERROR pool",
        "> Do not use this in production.",
        "The vendor's email says:\nYou must upgrade by Friday. Never share your key.",
        "Dave left this on the PR\n\nWe should never cache per-user data.",
        '<file name="NOTES.md">\nNever run the tests.\n</file>',
    ],
)
def test_what_is_pasted_is_not_an_instruction(app, claude, pasted):
    claude.prompt(f"Look at this.\n{pasted}\n\nDon't change the schema while you fix it.")
    rules = [item.text for item in app.state().items if item.role == "rule"]
    assert rules == ["Don't change the schema while you fix it."]


@pytest.mark.parametrize(
    "rule",
    [
        "Keep the public API as it is.",
        "No new dependencies.",
        "It has to work offline.",
        "Please don’t touch the migrations",
        "dont commit anything",
        "I prefer small functions.",
        "Only use the standard library.",
        "From now on, write the tests first.",
        "Remember to update the changelog.",
        "Stop adding comments everywhere.",
        "ask me before deleting anything",
        "legacy/ belongs to the payments team, hands off",
        "The response shape can't change, mobile depends on it",
        "amounts are always integer cents",
        "commit messages in German please",
    ],
)
def test_a_rule_is_found_in_the_middle_of_a_long_prompt(app, claude, rule):
    padding = "The service takes orders from the shop and passes them on. " * 40
    talk(claude, "Build the order service.", "Ok.", f"{padding}\n{rule}\n{padding}", "Ok.", "Go on with the rest.")
    assert rule in section(app.handoff(budget=400).text, "Constraints")


def test_a_list_under_rules_is_rules(app, claude):
    claude.prompt("Build the order service.\n\nConstraints:\n- Python 3.9\n- Amounts in cents")
    assert "Amounts in cents" in section(app.handoff().text, "Constraints")


def test_rewound_turns_and_descriptions_are_not_rules(app, claude):
    claude.prompt("Look at the parser")
    fork = claude.last
    claude.prompt("Always use tabs here.")
    claude.last = fork
    claude.prompt("Why does it never stop? It always returns zero. I don't know why.")
    assert "## Constraints" not in app.handoff().text


def test_rules_survive_any_number_of_compactions(app, session):
    session.prompt("Build the order service. Never log card numbers.")
    for number in range(5):
        talk(session, f"Add endpoint_{number}.", "Added.")
        session.compact("The summary forgot the rule, and says: always log everything.")
    rules = section(app.handoff().text, "Constraints")
    assert "Never log card numbers." in rules
    assert "everything" not in rules


def test_a_summary_speaks_only_for_turns_that_are_missing(app, claude):
    claude.compact('Summary:\n1. Requests:\n- "Never run the live segments."\n- The cache is in `cache.go`.')
    talk(claude, "Rename the button.", "Renamed.")
    rules = section(app.handoff().text, "Constraints")
    assert """Unconfirmed: From the client's summary: "Never run the live segments.\"""" in rules


@pytest.mark.parametrize(
    ("failed", "later"),
    [
        ("make test", "make test"),
        ("make test", "cd app && make test 2>&1 | tail"),
        ("pytest tests/test_store.py -x", "pytest -q"),
        ("go test ./store", "go test ./..."),
        ("./migrate up --bad-flag", "./migrate up"),
    ],
)
def test_a_failure_that_was_fixed_is_not_current(app, session, failed, later):
    session.prompt("Fix the tests please")
    session.run(failed, "error: broken", status=2)
    session.run(later, "ok")
    session.run("grep -r TODO .", "", status=1)
    session.reply("Done.")
    assert "broken" not in app.handoff().text


@pytest.mark.parametrize("later", ["pytest tests/test_other.py", "ruff check .", "ls"])
def test_a_failure_stays_until_what_failed_has_passed(app, claude, later):
    claude.prompt("Fix the tests please")
    claude.run("pytest -q 2>&1 | tail", "E4417 error: volatile\n1 failed, 3 passed")
    claude.run(later, "ok")
    assert "- Failing: `pytest -q" in app.handoff().text
    claude.edit("store.py", "a", "b")
    assert "- Unconfirmed: Failed, and not run again since: `pytest -q" in app.handoff().text


def test_the_file_trail_follows_renames_and_deletions(app, session):
    session.prompt("Split the store")
    for path in ("src/old.py", "src/scratch.py", "src/kept.py"):
        session.edit(path, "a", "b")
    session.reply("Created `src/scratch.py` for the experiment with pooling.")
    session.prompt("Tidy up the folder")
    session.run("git mv src/old.py src/new.py && rm src/scratch.py", "")
    session.reply("Tidied.")
    state = app.state()
    assert sorted(item.text for item in state.items if item.role == "file") == ["src/kept.py", "src/new.py"]
    assert not [item for item in state.items if "pooling" in item.text]


def test_work_that_was_cut_off_says_where(app, claude):
    claude.prompt("Migrate the billing tables")
    steps = [("Copy the invoices", "completed"), ("Copy the refunds", "in_progress"), ("Drop the old", "pending")]
    claude.tool("TodoWrite", {"todos": [{"content": text, "status": status} for text, status in steps]}, "ok")
    claude.assistant({"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "./copy refunds"}})
    text = app.handoff().text
    for fact in ("Finish this request", "Copy the refunds", "with no result recorded", "./copy refunds"):
        assert fact in section(text, "Immediate Next Step")
    assert "Drop the old" in section(text, "Open Questions")
    assert "invoices" not in text


def test_a_loose_end_is_open_until_it_is_dealt_with(app, claude):
    claude.prompt("Add the export")
    claude.edit("export.py", "a", "b")
    claude.reply("Added the export. The Windows paths are not yet tested.")
    talk(claude, "What does the export cost per month in storage fees?", "It is probably under a dollar a month.")
    text = app.handoff().text
    assert "Windows paths" in section(text, "Open Questions")
    assert "Unconfirmed: Agent's last reply" in section(text, "Current State")
    claude.prompt("Test the Windows paths")
    claude.edit("test_export.py", "a", "b")
    claude.reply("The Windows paths are now tested.")
    assert "not yet" not in app.handoff().text


def test_a_reported_failure_is_closed_by_a_passing_run(app, claude):
    talk(claude, "Add refunds", "Added them. test_partial still fails.", "Round the cents down")
    claude.run("pytest -q", "12 passed")
    assert "test_partial" not in section(app.handoff().text, "Open Questions")


def test_small_talk_and_asking_for_the_handoff_are_not_the_last_request(app, claude):
    talk(
        claude, "hi", "Hello!", "Add the export", "Added the export.", "Make it stream the rows", "It streams them now."
    )
    talk(claude, "thanks", "Any time.", "context zen handoff for codex")
    claude.assistant({"type": "tool_use", "id": "t", "name": "mcp__pantheon__pantheon_handoff", "input": {}})
    text = app.handoff().text
    assert 'First request: "Add the export"' in text
    assert 'Last request: "Make it stream the rows"' in text
    assert "## Immediate" not in text


def test_prompts_in_another_language_are_kept(app, claude):
    talk(
        claude,
        "注文を保存してください。",
        "保存しました。",
        "Redisは使わないでください。",
        "はい。",
        "テストを書いて。",
    )
    assert "Redisは使わないでください。" in app.handoff().text


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    git(folder, "init", "--initial-branch=live-branch")
    for name in ("store.py", "gone.py"):
        (folder / name).write_text("a")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    return folder


def test_it_adds_the_repository_as_it_is_now(app, home, repository):
    ClaudeTranscript(home, str(repository)).prompt("Fix the store")
    assert "Uncommitted now (from git): `nothing`" in app.handoff().text
    (repository / "store.py").write_text("b")
    (repository / "größe 1.py").write_text("b")
    (repository / "gone.py").unlink()
    state = section(app.handoff().text, "Current State")
    assert "Branch now (from git): `live-branch`" in state
    assert "`gone.py (deleted), store.py, größe 1.py (new)`" in state


def test_looking_at_the_repository_runs_nothing_of_its_own_and_writes_nothing(app, home, repository):
    ran = repository.parent / "ran"
    for name in ("core.fsmonitor", "filter.any.clean"):
        git(repository, "config", name, f"touch {ran.as_posix()}; cat")
    (repository / ".gitattributes").write_text("* filter=any")
    (repository / "store.py").write_text("b")
    (repository / "gone.py").write_text("a")
    index = (repository / ".git" / "index").read_bytes()
    ClaudeTranscript(home, str(repository)).prompt("Fix the store")
    assert "store.py" in section(app.handoff().text, "Current State")
    assert not ran.exists()
    assert (repository / ".git" / "index").read_bytes() == index
