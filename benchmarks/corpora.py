"""Lays public data out as session files, with the questions to ask of it. The data is not part of this project."""

import gzip
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pantheon_desktop.app.demo.transcripts import ClaudeTranscript


@dataclass(frozen=True)
class Probe:
    question: str
    space: str | None
    answers: list[list[str]]
    """Each piece of evidence, as the strings of which any one shows it. Empty if the archive has no answer."""


def coding_sessions(home: Path, labels: Path, transcripts: Path) -> Iterator[Probe]:
    """`labels` is `{"sessions": [{"file", "questions": [{"q", "any_of"}]}]}`, with files under `<client>/home/`."""
    for session in json.loads(labels.read_bytes())["sessions"]:
        target = home / session["file"].partition("/home/")[2]
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(transcripts / session["file"], target)
        yield from (Probe(q["q"], None, [q["any_of"]] if q["any_of"] else []) for q in session["questions"])


def locomo(home: Path, path: Path) -> Iterator[Probe]:
    for number, sample in enumerate(json.loads(path.read_bytes())):
        talk, space = sample["conversation"], f"locomo{number}"
        said: dict[str, str] = {}
        for name in filter(re.compile(r"session_\d+").fullmatch, talk):
            began = datetime.strptime(talk[f"{name}_date_time"] + "Z", "%I:%M %p on %d %B, %Y%z")
            said |= {turn["dia_id"]: turn["text"] for turn in talk[name]}
            turns = [
                (t["speaker"] == talk["speaker_a"], f"{t['speaker']}: {t['text']} {t.get('blip_caption', '')}")
                for t in talk[name]
            ]
            _write(ClaudeTranscript(home, f"/{space}", name, began), turns)
        for item in sample["qa"]:
            cited = {f"D{int(day)}:{int(n)}" for day, n in re.findall(r"D:?(\d+):(\d+)", str(item["evidence"]))}
            if item["category"] < 5 and cited & said.keys():  # The fifth category has no answer by design.
                yield Probe(item["question"], space, [[said[key]] for key in cited & said.keys()])


def longmemeval(home: Path, paths: Iterable[Path]) -> Iterator[Probe]:
    def time_of(text: str) -> datetime:
        return datetime.strptime(f"{text[:10]}{text[-6:]}Z", "%Y/%m/%d %H:%M%z")

    for item in (json.loads(line) for path in paths for line in gzip.decompress(path.read_bytes()).splitlines()):
        gold = [[turn["content"]] for turns in item["haystack_sessions"] for turn in turns if turn.get("has_answer")]
        if gold and not item["question_id"].endswith("_abs"):
            # Its questions say "last week", so each history is moved to end today.
            space, shift = f"q{item['question_id']}", datetime.now(UTC) - time_of(item["question_date"])
            for number, (date, turns) in enumerate(zip(item["haystack_dates"], item["haystack_sessions"], strict=True)):
                session = ClaudeTranscript(home, f"/{space}", str(number), time_of(date) + shift)
                _write(session, [(turn["role"] == "user", turn["content"]) for turn in turns])
            yield Probe(item["question"], space, gold)


def needles(corpus: Path, field: str) -> Iterator[Probe]:
    """A synthetic home whose `needles.json` lists planted sentences, each with a `query` and a `typo_query`."""
    for needle in json.loads((corpus / "needles.json").read_bytes()):
        yield Probe(needle[field], None, [[needle["query"]]])


def _write(session: ClaudeTranscript, turns: list[tuple[bool, str]]) -> None:
    for by_user, text in turns:
        (session.prompt if by_user else session.reply)(text)
