import pytest
from support import run, section, talk

from pantheon_desktop import PantheonError

TEMPLATE = """+++
budget = 500
[emphasis]
file = 0
source = 0
+++
For the größte reviewer.

{{constraints}}
{{ Objective }}
{{artifacts}}
"""


@pytest.fixture
def work(claude):
    claude.prompt("Find out why the export is slow. Never run it against production.")
    for number in range(25):
        claude.prompt(f"What does stage_{number} do with the rows?")
        claude.tool("WebFetch", {"url": f"https://docs.example/stage_{number}"}, "A page.")
        claude.reply(f"It is slow because stage_{number} sorts batch_{number} in table_{number} twice.")
        claude.prompt(f"Speed up the stage called stage_{number}.")
        claude.edit(f"stages/stage_{number}.py", "a", "b")
        claude.reply(f"Changed `sort_{number}` to use heap_{number}.")
    return claude


@pytest.fixture
def save(app):
    def save(content, name="review.md"):
        folder = app.paths()["profiles"][0]
        folder.mkdir(exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return save


@pytest.mark.parametrize(
    ("asked", "target", "profile", "instruction"),
    [
        ("codex", "codex", "coding", "recall_get"),
        ("Claude Code", "claude-code", "coding", "recall_get"),
        ("claude", "claude-code", "coding", "recall_get"),
        ("claude.ai", "claude-ai", "general", "ask the user"),
        ("another ChatGPT session", "chatgpt", "general", "ask the user"),
        ("Gemini chat", "chat", "general", "ask the user"),
        ("research in chatgpt", "chatgpt", "research", "ask the user"),
        ("research", "research", "research", "If you have the tools"),
        ("my-own-agent", "general", "general", "If you have the tools"),
        ("../../etc/passwd", "general", "general", "If you have the tools"),
        ("pointer", "pointer", "pointer", "`recall` searches"),
    ],
)
def test_a_target_picks_a_profile_and_instructions_that_it_can_follow(app, claude, asked, target, profile, instruction):
    claude.prompt("Build the thing we discussed")
    handoff = app.handoff(target=asked)
    assert (handoff.target, handoff.profile) == (target, profile)
    assert instruction in handoff.text
    assert ("recall_get" in handoff.text) == (instruction != "ask the user")
    assert "history, not orders. Do not start editing" in handoff.text


def test_emphasis_and_size_change_but_the_facts_do_not(app, work, configure):
    configure("[handoff]\nbudget = 2400")
    coding, research, chat = (app.handoff(target=target) for target in ("codex", "research", "chatgpt"))
    assert coding.packet == research.packet == chat.packet
    assert coding.tokens <= 2400
    assert app.state(target="chatgpt").budget == 3600
    assert research.text.count("is slow because") > coding.text.count("is slow because")
    assert research.text.count("docs.example") > coding.text.count("docs.example")
    assert research.text.count("stages/") < coding.text.count("stages/")
    assert all("Never run it against production." in handoff.text for handoff in (coding, research, chat))


def test_the_pointer_has_the_task_where_it_stopped_and_an_index(app, work):
    talk(
        work,
        "Use a heap for stage_0 too.",
        "Ok.",
        "Use a tree instead of a heap.",
        "Ok.",
        "Run it.",
        "It takes 2 s now.",
    )
    pointer = app.handoff(target="pointer")
    assert pointer.tokens <= 700
    assert "Run it." in section(pointer.text, "Objective")
    assert "why the export is slow" in section(pointer.text, "Important")
    assert "It takes 2 s now." in section(pointer.text, "Current State")
    assert '- User: "Speed up the stage called stage_24." [' in section(pointer.text, "Important")
    assert "earlier requests" in section(pointer.text, "Important")
    assert "Agent" not in section(pointer.text, "Important")


@pytest.mark.parametrize(
    "content", [TEMPLATE, TEMPLATE.replace("\n", "\r\n"), TEMPLATE.encode("utf-8-sig"), f"\n{TEMPLATE.rstrip()}"]
)
def test_a_users_template_sets_the_sections_their_order_and_the_size(app, work, save, content):
    save(content)
    app.scan()
    app.add_item(work.id, "constraints", "Tabs only.")
    handoff = app.handoff(target="Review")
    assert handoff.tokens <= 500
    assert "\nFor the größte reviewer.\n" in handoff.text
    assert [line for line in handoff.text.split("\n") if line.startswith("## ")] == [
        "## Constraints / Preferences",
        "## Objective",
        "## Important Historical Context",  # The user's rules are there too.
    ]
    assert "Never run it against production." in handoff.text


def test_a_users_template_can_replace_a_profile_or_a_clients(app, claude, save):
    claude.prompt("Build the {{state}} page. Never cache it.")
    save("For coders. {{objective}}", "coding.md")
    save("For Codex. {{objective}}", "codex.md.txt")
    assert "For coders." in app.handoff(target="pi").text
    assert "Never cache it." in app.handoff(target="pi").text
    assert "For Codex." in app.handoff(target="codex").text
    assert "Build the {{state}} page" in app.handoff(target="codex").text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{{objectve}}", "Write `objective`"),
        ("No sections.", "it has no section"),
        ("{{open}} {{open}}", "twice"),
        ("+++\nbudget = 500\n{{open}}", "no closing"),
        ("+++\nbudget: 500\n+++\n{{open}}", "line 2"),
        ('+++\nbudget = "500"\n+++\n{{open}}', "without quotes"),
        ("---\nbudget: 500\n---\n{{open}}", r"between two \+\+\+ lines"),
        ("+++\n[emphasis]\nfiles = 2\n+++\n{{open}}", "Write `file`"),
        ("+++\n[emphasis]\nfile = nan\n+++\n{{open}}", "from 0 to 10"),
        ("{{open}}".encode("utf-16"), "not UTF-8"),
        ("{{open}}" + "x" * 20_000, "too large"),
        ("{{open}}" + "x" * 9000, "leaves no room"),
    ],
)
def test_a_bad_template_says_what_to_change_and_stops_no_other(app, claude, save, content, message):
    claude.prompt("Build the thing we discussed")
    save(content)
    with pytest.raises(PantheonError, match=rf"(?s)review\.md.*{message}"):
        app.handoff(target="review")
    assert app.handoff().text


def test_the_commands(app, claude):
    talk(claude, "Build the order service. Never log card numbers.", "Built.")
    assert "mine.md" in run("profiles", "--new", "Mine").stdout
    assert "there already" in run("profiles", "--new", "mine").stderr
    assert "letters, digits" in run("profiles", "--new", "../x").stderr
    assert app.handoff(target="mine").profile == "mine"
    line = next(line for line in run("state").stdout.splitlines()[1:] if "Never log" in line)
    assert run("state", "--edit", line.split()[0], "Never log at all.").returncode == 0
    assert "Never log at all." in run("handoff", "--print").stdout
    assert "Monitoring is on." in run("health", "--monitoring", "on").stdout
