"""Writes public data sets as session files, and yields the questions to ask. The data is not part of this project."""

import gzip
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pantheon_desktop.app.demo.transcripts import ClaudeTranscript

Json = dict[str, Any]

LOCOMO_UNANSWERABLE_CATEGORY = 5
_LOCOMO_SESSION_KEY = re.compile(r"session_\d+")
# Matches the id of a turn, such as "D3:12", which the data also spells "D:3:12" and "D3:02".
_LOCOMO_TURN_ID = re.compile(r"D:?(\d+):(\d+)")


@dataclass(frozen=True)
class Probe:
    """A question, and the evidence that retrieval should return for it."""

    question: str
    space: str | None
    evidence: list[list[str]]
    """A list of strings for each piece of evidence, any of which shows it. Empty if the archive has no answer."""


def write_coding_sessions(home: Path, labels: Path, transcripts: Path) -> Iterator[Probe]:
    """Copy labelled transcripts into the home folder, and yield their questions.

    `labels` holds `{"sessions": [{"file", "questions": [{"q", "any_of"}]}]}`. Each file is under `<client>/home/` in
    the folder `transcripts`.
    """
    for session in json.loads(labels.read_bytes())["sessions"]:
        target = path_in_home(home, session["file"])
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(transcripts / session["file"], target)

        for question in session["questions"]:
            evidence = [question["any_of"]] if question["any_of"] else []
            yield Probe(question["q"], None, evidence)


def path_in_home(home: Path, file: str) -> Path:
    """Return where a labelled transcript, named `<client>/home/<path>`, belongs in a home folder."""
    return home / file.partition("/home/")[2]


def write_locomo(home: Path, path: Path) -> Iterator[Probe]:
    """Write each LoCoMo conversation as a space, and yield the questions that have an answer in it."""
    for number, sample in enumerate(json.loads(path.read_bytes())):
        space = f"locomo{number}"
        texts_by_id = _write_locomo_conversation(home, space, sample["conversation"])

        for item in sample["qa"]:
            cited_ids = _cited_turn_ids(item) & texts_by_id.keys()
            if cited_ids and item["category"] < LOCOMO_UNANSWERABLE_CATEGORY:
                yield Probe(item["question"], space, [[texts_by_id[turn_id]] for turn_id in cited_ids])


def locomo_sessions(conversation: Json) -> dict[str, list[Json]]:
    """Return the turns of each session in a LoCoMo conversation, by the session's name."""
    return {name: turns for name, turns in conversation.items() if _LOCOMO_SESSION_KEY.fullmatch(name)}


def _write_locomo_conversation(home: Path, space: str, conversation: Json) -> dict[str, str]:
    """Write a conversation's sessions with its first speaker as the user, and return each turn's text by its id."""
    texts_by_id = {}
    for name, turns in locomo_sessions(conversation).items():
        start = datetime.strptime(conversation[f"{name}_date_time"] + "Z", "%I:%M %p on %d %B, %Y%z")
        session = ClaudeTranscript(home, f"/{space}", name, start)
        for turn in turns:
            texts_by_id[turn["dia_id"]] = turn["text"]
            text = f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}"
            _write_turn(session, text, by_user=turn["speaker"] == conversation["speaker_a"])
    return texts_by_id


def _cited_turn_ids(item: Json) -> set[str]:
    return {f"D{int(session)}:{int(turn)}" for session, turn in _LOCOMO_TURN_ID.findall(str(item["evidence"]))}


def write_longmemeval(home: Path, paths: Iterable[Path]) -> Iterator[Probe]:
    """Write the history of each LongMemEval question that has an answer as a space, and yield the question."""
    for item in read_longmemeval(paths):
        evidence = [[turn["content"]] for turn in longmemeval_turns(item) if turn.get("has_answer")]
        expects_abstention = item["question_id"].endswith("_abs")
        if evidence and not expects_abstention:
            space = f"q{item['question_id']}"
            _write_longmemeval_history(home, space, item)
            yield Probe(item["question"], space, evidence)


def read_longmemeval(paths: Iterable[Path]) -> Iterator[Json]:
    """Yield each question, with its history, from gzipped JSON Lines files."""
    for path in paths:
        for line in gzip.decompress(path.read_bytes()).splitlines():
            yield json.loads(line)


def longmemeval_turns(item: Json) -> Iterator[Json]:
    """Yield every turn of a LongMemEval question's history."""
    for turns in item["haystack_sessions"]:
        yield from turns


def _write_longmemeval_history(home: Path, space: str, item: Json) -> None:
    # The questions say things like "last week", so each history is moved in time to be asked about today.
    shift = datetime.now(UTC) - _parse_longmemeval_time(item["question_date"])
    sessions = zip(item["haystack_dates"], item["haystack_sessions"], strict=True)
    for number, (date, turns) in enumerate(sessions):
        session = ClaudeTranscript(home, f"/{space}", str(number), _parse_longmemeval_time(date) + shift)
        for turn in turns:
            _write_turn(session, turn["content"], by_user=turn["role"] == "user")


def _parse_longmemeval_time(text: str) -> datetime:
    """Parse a time such as "2023/05/20 (Sat) 02:21", as UTC."""
    words = text.split()
    return datetime.strptime(f"{words[0]} {words[-1]}Z", "%Y/%m/%d %H:%M%z")


def read_needles(corpus: Path, field: str) -> Iterator[Probe]:
    """Yield a question for each sentence that is planted in a synthetic home folder.

    The folder's `needles.json` gives each sentence a `query` and a `typo_query`. `field` says which to ask.
    """
    for needle in json.loads((corpus / "needles.json").read_bytes()):
        yield Probe(needle[field], None, [[needle["query"]]])


def _write_turn(session: ClaudeTranscript, text: str, *, by_user: bool) -> None:
    if by_user:
        session.prompt(text)
    else:
        session.reply(text)
