import pytest
from support import run

from pantheon_desktop import PantheonError


@pytest.fixture
def propose(app, claude):
    claude.prompt("Release it")
    app.scan()

    def propose(name="release-check", body="Run make check.", **options):
        options = {"triggers": ["before a release"], "evidence": [claude.id], "space": "shop"} | options
        return app.skills.propose(name, 'Checks: "all"', body, **options)

    return propose


def test_a_draft_stays_out_of_resume_and_a_change_makes_a_draft(app, propose):
    first = propose()
    assert "release-check" not in app.resume("shop").text
    assert run("skills", "promote", "release-check").returncode == 1
    assert not app.skills.get(first.name).promoted
    run("skills", "promote", "release-check", "--yes", check=True)
    text = app.resume("shop").text
    assert "release-check: before a release" in text
    assert "make check" not in text
    assert not propose(body="Run something else.").promoted
    assert "release-check" not in app.resume("shop").text
    with pytest.raises(PantheonError, match="changed since"):
        app.skills.promote(first.name, version=first.version)


def test_only_a_promoted_skill_is_exported_and_never_over_the_users_own(app, propose, home):
    skill = propose(body="Run\u202e make\U000e0041\U000e0101\u3164 check.")
    with pytest.raises(PantheonError, match="draft"):
        app.skills.export(skill.name, "claude-code")
    app.skills.promote(skill.name)
    file = app.skills.export(skill.name, "claude-code")
    assert file == home / ".claude/skills/release-check/SKILL.md" == app.skills.export(skill.name, "claude-code")
    _, front, body = file.read_text().split("---\n")
    assert 'name: release-check\ndescription: "Checks: \\"all\\" Use when: before a release"\n' in front
    assert body == "Run make check.\n"
    file.write_text("Mine")
    with pytest.raises(PantheonError, match="your own"):
        app.skills.export(skill.name, "claude-code")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "../up"}, "name"),
        ({"name": "pantheon-resume"}, "name"),
        ({"triggers": [" "]}, "triggers"),
        ({"evidence": []}, "citations"),
        ({"evidence": ["aaaaaaaaaa#bbbbbbbbbb"]}, "session"),
        ({"body": "x" * 12_001}, "12,000"),
    ],
)
def test_a_proposal_is_checked(app, propose, options, cause):
    with pytest.raises(PantheonError, match=cause):
        propose(**options)
    assert app.skills.all() == []


def test_skills_of_one_name_do_not_hide_or_overwrite_each_other(app, propose):
    app.skills.promote(propose(space=None, body="The user's.").name)
    app.skills.export("release-check", "pi")
    propose()
    assert app.skills.get_promoted("release-check", "shop").body == "The user's."
    app.skills.promote("release-check", "shop")
    with pytest.raises(PantheonError, match="another space"):
        app.skills.export("release-check", "pi", "shop")


def test_deleting_and_demoting(app, propose):
    app.skills.promote(propose().name)
    app.skills.demote("release-check")
    assert "draft, in shop" in run("skills").stdout
    run("skills", "delete", "release-check", check=True)
    assert app.skills.all() == []
