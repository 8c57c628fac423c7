"""Compares what the next agent could be given at a handoff, on labelled transcripts. It runs in a throw-away home.

The labels are `{"sessions": [{"file", "native_id", "prompts": [{"tags"}], "cuts": [CUT]}]}`, and a cut is
`{"lines", "health", "facts", "stale"}`. A fact has a `kind`, and `any_of`: strings of which any one shows it.
"""

import argparse
import itertools
import json
import re
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from harness import plain, throw_away_home

from pantheon_desktop import Pantheon
from pantheon_desktop.demo.transcripts import ClaudeTranscript, CodexTranscript, PiTranscript, Transcript
from pantheon_desktop.language.prompts import read_prompt
from pantheon_desktop.text import BYTES_PER_TOKEN, tokens

BUDGET = 2000
HOPS = 5
REJECTED = re.compile(r"(?ms)^## Rejected / Superseded\n.*?(?=^## |\Z)")
CITATION = re.compile(r"\[([a-z2-7]{10}#[a-z2-7]{10})\]")
KINDS = {
    "decision": "decision",
    "rejected": "decision",
    "artifact": "artifact",
    "open": "open work",
    "next": "open work",
}
ASIDES = [
    ("What time zone do the logs use?", "They are in UTC."),
    ("List the largest folders.", "The dependencies and the build output are the largest."),
    ("Spell-check the licence header.", "It has no misspellings."),
]
Labels = dict[str, Any]
Marks = dict[str, list[float]]


def transcript(app: Pantheon, session: str) -> str:
    turns = app.show(session).turns
    return "\n".join(turn.text for turn in turns if not turn.abandoned and turn.kind != "other")


def summary(app: Pantheon, session: str) -> str:
    """The client's last readable summary where there is one, and the last 2,000 tokens spoken after it."""
    turns = [turn for turn in app.show(session).turns if not turn.abandoned]
    at = max((at for at, turn in enumerate(turns) if turn.kind == "summary" and not turn.cut), default=None)
    spoken = "\n".join(turn.text for turn in turns[at or 0 :] if turn.kind in ("prompt", "reply"))
    tail = spoken.encode()[-BUDGET * BYTES_PER_TOKEN :].decode(errors="ignore")
    return tail if at is None else f"{turns[at].text}\n{tail}"


ARMS: dict[str, Callable[[Pantheon, str], str]] = {
    "transcript": transcript,
    "summary": summary,
    "pointer": lambda app, session: app.handoff(session, target="pointer", commit=False).text,
    "handoff": lambda app, session: app.handoff(session, target="coding", budget=BUDGET, commit=False).text,
}


def has(text: str, fact: Labels) -> bool:
    return any(plain(key) in text for key in fact["any_of"])


def score(text: str, cut: Labels, marks: Marks) -> None:
    whole, in_force = plain(text), plain(REJECTED.sub("", text))
    for fact in cut["facts"]:
        kept = has(whole if fact["kind"] == "rejected" else in_force, fact)
        marks["facts"].append(kept)
        marks["constraints"] += [kept] * (fact["kind"] == "constraint")
    marks["revived"] += [has(in_force, stale) for stale in cut["stale"]]
    marks["tokens"].append(tokens(text))


def score_recovery(app: Pantheon, text: str, cut: Labels, marks: Marks, *, verbatim: bool) -> None:
    """Evidence is a fact's own turn: in the text if that is verbatim, or else behind one of its citations."""
    opened = [app.show(citation, around=1).turns for citation in set(CITATION.findall(text))]
    sources = plain("\n".join(turn.text for turns in opened for turn in turns if turn.kind != "injected"))
    whole = plain(text)
    for fact in cut["facts"]:
        for name in {"facts", KINDS.get(fact["kind"], fact["kind"])} - {"objective"}:
            marks[name].append(has(whole, fact))
        marks["evidence"].append(has(whole if verbatim else sources, fact))
    marks["revived"] += [has(plain(REJECTED.sub("", text)), stale) for stale in cut["stale"]]


def relayed(app: Pantheon, home: Path, session: str, arm: str) -> str:
    """What the arm gives after five handoffs, each into another client, with a little unrelated talk in between."""
    text, source = ARMS[arm](app, session), app.show(session).session
    clients: Iterator[type[Transcript]] = itertools.cycle([CodexTranscript, PiTranscript, ClaudeTranscript])
    now = source.updated
    for hop in range(1, HOPS):
        later = next(clients)(home, source.cwd, f"{arm} {hop}", now)
        later.prompt(f"{text}\nCarry on.")
        later.reply("I have read it.")
        for prompt, reply in ASIDES:
            later.prompt(prompt)
            later.reply(reply)
        app.catch_up()
        text, now = ARMS[arm](app, later.id), later.now
    return text


def archived(folder: Path, file: str, home: Path, lines: int | None) -> Pantheon:
    target = home / file.partition("/home/")[2]
    target.parent.mkdir(parents=True)
    target.write_bytes(b"\n".join((folder / file).read_bytes().split(b"\n")[:lines]) + b"\n")
    app = Pantheon(home / "pantheon")
    app.catch_up()
    return app


def measure_cut(folder: Path, session: Labels, cut: Labels, tables: dict[str, dict[str, Marks]]) -> str:
    with throw_away_home() as home:
        app, name = archived(folder, session["file"], home, cut["lines"]), session["native_id"]
        for arm, make in ARMS.items():
            started = time.perf_counter()
            text = make(app, name)
            tables["At the handoff"][arm]["ms"].append((time.perf_counter() - started) * 1000)
            score(text, cut, tables["At the handoff"][arm])
        health = app.health(name).state
        for arm in ARMS:
            marks = tables[f"After {HOPS} handoffs"][arm]
            score_recovery(app, relayed(app, home, name, arm), cut, marks, verbatim=arm == "transcript")
        return health


def tag_counts(folder: Path, sessions: list[Labels]) -> Counter[tuple[str, bool, bool]]:
    """By tag, by whether Pantheon finds it and whether the labels have it."""
    counts: Counter[tuple[str, bool, bool]] = Counter()
    for session in (session for session in sessions if session["prompts"]):
        with throw_away_home() as home:
            app = archived(folder, session["file"], home, None)
            prompts = [turn.text for turn in app.show(session["native_id"]).turns if turn.kind == "prompt"]
        for number, (text, labels) in enumerate(zip(prompts, session["prompts"], strict=True)):
            prompt = read_prompt(text)
            found = {
                "correction": number > 0 and prompt.corrects,
                "reversal": number > 0 and prompt.reverses,
                "constraint": prompt.constrains,
            }
            counts.update((tag, is_found, tag in labels["tags"]) for tag, is_found in found.items())
    return counts


def figure(name: str, values: list[float]) -> str:
    return f"{statistics.median(values):,.0f}" if name in ("tokens", "ms") else f"{statistics.fmean(values):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the transcripts, under <client>/home/")
    parser.add_argument("labels", type=Path, nargs="?", help="default: probes.json in that folder")
    arguments = parser.parse_args()
    sessions = json.loads((arguments.labels or arguments.folder / "probes.json").read_bytes())["sessions"]
    tables: dict[str, dict[str, Marks]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    cuts = [(session, cut) for session in sessions for cut in session["cuts"]]
    health = Counter((cut["health"], measure_cut(arguments.folder, session, cut, tables)) for session, cut in cuts)
    for title, arms in tables.items():
        names = sorted(name for name, values in arms["handoff"].items() if values)
        print(f"\n{title} ({len(cuts)} cuts)\n{'':<12}" + "".join(f"{name:>13}" for name in names))
        for arm, marks in arms.items():
            print(f"{arm:<12}" + "".join(f"{figure(name, marks[name]):>13}" for name in names))
    print("\nHealth, labelled -> reported")
    for (labelled, reported), count in sorted(health.items()):
        print(f"{labelled:<8} -> {reported:<8}{count:>3}")
    counts = tag_counts(arguments.folder, sessions)
    for tag in sorted({tag for tag, _, _ in counts}):
        right, wrong, missed = counts[tag, True, True], counts[tag, True, False], counts[tag, False, True]
        precision, recall = right / max(1, right + wrong), right / max(1, right + missed)
        print(f"{tag:<12}precision {precision:.2f}  recall {recall:.2f}  ({right + missed} labelled)")


if __name__ == "__main__":
    main()
