import re
import tomllib

import pytest

from pantheon_desktop import PantheonError
from pantheon_desktop.core.settings import Settings, SettingsFile
from pantheon_desktop.core.settings.sections import SECTIONS, HandoffSettings


@pytest.fixture
def file(tmp_path):
    return SettingsFile(tmp_path / "settings.toml")


def test_the_first_file_is_commented_and_holds_the_defaults(file):
    assert file.load() == Settings()
    assert file.path.read_text(encoding="utf-8").startswith("# ")


def test_a_file_saved_by_notepad_works(file):
    file.path.write_bytes("[capture]\r\nexclude = ['C:\\Users\\Jörg']\r\n".encode("utf-8-sig"))
    assert file.load().capture.exclude == ["C:\\Users\\Jörg"]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(file, encoding):
    file.path.write_bytes("# Jörg".encode(encoding))
    with pytest.raises(PantheonError, match=r"line 1: .*choose the encoding UTF-8"):
        file.load()


@pytest.mark.parametrize(
    ("text", "line", "fix"),
    [
        ("[handoff]\n# budget\nbudgte = 5", 3, "Write `budget`"),
        ("\n[handof]", 2, "Write `handoff`"),
        ("budget = 500", 1, "belongs under [handoff]"),
        ("[handoff]\nbudget = '500'", 2, "without quotes"),
        ("[handoff]\nbudget = 5", 2, "from 300 to 100_000"),
        ("[handoff]\nbudget = 2,000", 2, "numbers like 200_000"),
        ("[handoff]\nbudget = 500\nbudget = 600\n", 3, "only one"),
        ("[handoff]\nbudget =\xa0500", 2, "non-breaking space"),
        ("[capture]\nexclude = 'shop'", 2, "must be a list"),
        ("[capture]\nexclude = [“shop”]", 2, "curly quotes"),
        ('[capture]\nexclude = ["C:\\Users"]', 2, "single quotes"),
        ('[capture]\nexclude = ["C:\\temp"]', 2, "single quotes"),
        ("[capture]\nmask = [\n  'fine',\n  '(open',\n]", 4, "missing )"),
        ("[context_windows]\ngpt-5.5 = 400000", 2, "Put the name in quotes"),
    ],
)
def test_a_mistake_names_the_line_and_the_fix(file, text, line, fix):
    file.path.write_text(text, encoding="utf-8")
    with pytest.raises(PantheonError) as raised:
        file.load()
    assert f"settings.toml, line {line}: " in str(raised.value)
    assert fix in str(raised.value)


def test_saving_keeps_the_users_comments(file):
    file.path.write_text("# Mine\n[handoff]\nbudget = 900  # small\n")
    file.save("context_windows", {"gpt-5.5": 400_000})
    assert file.load() == Settings(handoff=HandoffSettings(budget=900), context_windows={"gpt-5.5": 400_000})
    assert file.path.read_text().startswith("# Mine\n[handoff]\nbudget = 900  # small\n")
    file.save("context_windows", {"gpt-5.5": None})
    assert file.load().context_windows == {}


def test_every_line_of_the_first_file_can_be_uncommented(file):
    file.load()
    text = re.sub(r"(?m)^# (?=\S+ = )", "", file.path.read_text(encoding="utf-8"))
    file.path.write_text(text, encoding="utf-8")
    document = tomllib.loads(text)
    assert {name: list(document[name]) for name in SECTIONS} == {
        name: list(section.__struct_fields__) for name, section in SECTIONS.items()
    }
    assert file.load().handoff == Settings().handoff
    assert file.load().context_windows == {"claude-sonnet-*": 1_000_000}
