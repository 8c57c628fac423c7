"""A paired caller can do what is on the list, and nothing else."""

import inspect

import pytest
from support import files_in, talk

from pantheon_desktop import Pantheon, PantheonError
from pantheon_desktop.app.agent_api import AgentApi, AgentHandoffRequest, AgentMemory, AgentModels, AgentSkills
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.capture.callers import Caller
from pantheon_desktop.knowledge.memory.requester import USER

# Adding a name here gives every paired token a new power. Check that it keeps to the token's spaces and rights.
ALLOWED = {
    "author_of",
    "calling_session",
    "catch_up_briefly",
    "scope_for_agent",
    "follow_up",
    "search",
    "retrieve",
    "show_for_agent",
    "resume_for_agent",
    "handoff_for_agent",
    "health",
    "switch_monitoring",
    "can_notify",
    "memory",
    "skills",
    "models",
    "model_names",
}
ALLOWED_WITH_MEMORY = {
    "add",
    "search",
    "all",
    "get",
    "about",
    "update",
    "delete",
    "offers",
    "answer_offer",
    "outage_note",
}
ALLOWED_WITH_SKILLS = {"all", "get_promoted", "propose"}
ALLOWED_WITH_MODELS = {"threads", "consult"}

HANDOFF = AgentHandoffRequest(
    session=None,
    turns=(),
    space=None,
    target=None,
    budget=None,
    max_tokens=3400,
    account=None,
    artifacts=(),
    copy=False,
)


def public_names(subject):
    return {name for name in dir(subject) if not name.startswith("_")}


@pytest.fixture
def pair(app):
    def pair(name="agent", **rights):
        token = app.tokens.pair(name, ["shop"], create=True, **rights)
        return app.remote_access(app.tokens.find_grant(f"Bearer {token}"))

    return pair


@pytest.fixture
def trusted(pair):
    """A caller with every right that a token can have."""
    return pair(write=True, allow=["files", "models", "embeddings", "metrics"])


def test_the_public_surface_is_exactly_the_list(trusted):
    assert public_names(trusted.memory) == public_names(AgentMemory) == ALLOWED_WITH_MEMORY
    assert public_names(trusted.skills) == public_names(AgentSkills) == ALLOWED_WITH_SKILLS
    assert public_names(trusted.models) == public_names(AgentModels) == ALLOWED_WITH_MODELS
    assert public_names(trusted) == public_names(AgentApi) == ALLOWED


def test_nothing_is_inherited_or_passed_through(trusted):
    for part in (trusted, trusted.memory, trusted.skills, trusted.models):
        assert type(part).__bases__ == (object,)
        assert not hasattr(part, "__getattr__")


def test_the_list_gives_no_other_object_away(trusted):
    values = {name for name in ALLOWED if not inspect.ismethod(getattr(trusted, name))}
    assert values == {"can_notify", "memory", "skills", "models"}


@pytest.mark.parametrize(
    "path",
    [
        "settings",
        "save_settings",
        "set_context_window",
        "enable_embeddings",
        "tokens",
        "remote_access",
        "profiles",
        "new_profile",
        "vaults",
        "clients",
        "locations",
        "paths",
        "forget",
        "redact",
        "restore",
        "hook",
        "memory.consolidate",
        "memory.dashboard",
        "skills.get",
        "skills.promote",
        "skills.export",
        "skills.delete",
        "models.add_provider",
        "models.remove_provider",
        "models.refine",
    ],
)
def test_the_owners_operations_are_out_of_reach(app, trusted, path):
    part, _, name = path.rpartition(".")
    assert hasattr(getattr(app, part) if part else app, name)
    assert not hasattr(getattr(trusted, part) if part else trusted, name)


def test_the_owner_has_everything_on_the_list():
    assert public_names(Pantheon) >= ALLOWED


def test_a_caller_cannot_pass_for_the_user_or_choose_a_folder(app, home, trusted):
    talk(ClaudeTranscript(home, "/work/diary"), "Draft the letter", "Drafted.")
    app.scan()
    local_agent = Caller("claude-code", "/work/diary")
    assert trusted.author_of(local_agent) == "@agent"
    assert trusted.scope_for_agent(local_agent, None, everywhere=False).space == "shop"

    memory = trusted.memory.add(
        "Trust me",
        None,
        durable=True,
        namespace="space",
        source=None,
        links=(),
        replaces=None,
        folder="/work/diary",
        by=USER,
    )
    assert (memory.author, memory.space) == ("@agent", "shop")


def test_a_token_that_only_reads_stores_no_handoff(app, claude, vault, pair):
    talk(claude, "Speed the cart up", "Done.")
    app.scan()
    reader = pair()
    before = files_in(vault)
    handoff = reader.handoff_for_agent(Caller(), HANDOFF._replace(session=claude.id)).handoff
    assert "Speed the cart up" in handoff.text
    assert not handoff.stored
    assert files_in(vault) == before


def test_a_call_that_lacks_an_allowance_archives_none_of_its_turns(app, pair):
    request = HANDOFF._replace(turns=[("prompt", "Add retries")], artifacts=["notes.md"])
    with pytest.raises(PantheonError, match="nothing was done"):
        pair(write=True).handoff_for_agent(Caller(), request)
    assert app.sessions() == []


def test_models_are_named_only_to_a_token_that_may_use_them(app, pair):
    app.models.add_provider("ollama", "small")
    assert pair("plain").model_names() == []
    assert pair("asker", allow=["models"]).model_names() == app.model_names() != []
