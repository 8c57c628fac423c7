"""Compares the health that Pantheon reports with the labels of transcripts. It runs in a throw-away home.

The labels are `{"sessions": [{"file", "native_id", "prompts": [{"line", "tags"}], "cuts": [{"lines", "health"}]}]}`.
A cut is the session as it stood after that many lines.
"""

import json
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from corpora import Json, path_in_home
from harness import make_parser, throw_away_home

from pantheon_desktop import Pantheon
from pantheon_desktop.analysis.language.prompts import read_prompt
from pantheon_desktop.query.views import TurnView


class TagOutcome(NamedTuple):
    """Whether Pantheon and the labels each give one tag to a prompt."""

    tag: str
    is_detected: bool
    is_labelled: bool


def archive_transcript(folder: Path, file: str, home: Path, line_count: int | None = None) -> Pantheon:
    """Archive a transcript's first lines, or all of them, in a new Pantheon."""
    lines = (folder / file).read_bytes().split(b"\n")
    target = path_in_home(home, file)
    target.parent.mkdir(parents=True)
    target.write_bytes(b"\n".join(lines[:line_count]) + b"\n")

    app = Pantheon(home / "pantheon")
    app.catch_up()
    return app


def health_at(folder: Path, session: Json, cut: Json) -> str:
    """Return the state that Pantheon reports for a session as it stood at a cut."""
    with throw_away_home() as home:
        app = archive_transcript(folder, session["file"], home, cut["lines"])
        return app.health(session["native_id"]).state


def compare_tags(folder: Path, session: Json) -> Iterator[TagOutcome]:
    """Yield an outcome for each tag of each labelled prompt in a session."""
    with throw_away_home() as home:
        app = archive_transcript(folder, session["file"], home)
        prompts = [turn for turn in app.show(session["native_id"]).turns if turn.kind == "prompt"]
    lines = (folder / session["file"]).read_bytes().split(b"\n")

    for number, labels in enumerate(session["prompts"]):
        record = json.loads(lines[labels["line"] - 1])
        turn = nearest_in_time(prompts, datetime.fromisoformat(record["timestamp"]))
        prompt = read_prompt(turn.text)
        is_first = number == 0  # The first prompt has nothing to correct or reverse.
        detected = {
            "correction": prompt.corrects and not is_first,
            "reversal": prompt.reverses and not is_first,
            "constraint": prompt.sets_rule,
        }
        for tag, is_detected in detected.items():
            yield TagOutcome(tag, is_detected, tag in labels["tags"])


def nearest_in_time(turns: list[TurnView], time: datetime) -> TurnView:
    """Return the turn that is nearest to a time. The labels name lines, which only a time ties to turns."""
    return min(turns, key=lambda turn: abs((turn.time or time) - time))


def print_health(folder: Path, sessions: list[Json]) -> None:
    """Print how often each labelled state is reported as each state."""
    counts: Counter[tuple[str, str]] = Counter()
    for session in sessions:
        for cut in session["cuts"]:
            counts[cut["health"], health_at(folder, session, cut)] += 1

    print("Health, labelled -> reported")
    for (labelled, reported), count in sorted(counts.items()):
        print(f"{labelled:<8} -> {reported:<8}{count:>3}")


def print_tags(folder: Path, sessions: list[Json]) -> None:
    """Print the precision and recall with which each tag of a prompt is detected."""
    counts: Counter[TagOutcome] = Counter()
    for session in sessions:
        if session["prompts"]:
            counts.update(compare_tags(folder, session))

    for tag in sorted({outcome.tag for outcome in counts}):
        right = counts[TagOutcome(tag, is_detected=True, is_labelled=True)]
        wrong = counts[TagOutcome(tag, is_detected=True, is_labelled=False)]
        missed = counts[TagOutcome(tag, is_detected=False, is_labelled=True)]
        precision = right / max(1, right + wrong)
        recall = right / max(1, right + missed)
        print(f"{tag:<12}precision {precision:.2f}  recall {recall:.2f}  ({right + missed} labelled)")


def main() -> None:
    """Print both comparisons."""
    parser = make_parser(__doc__)
    parser.add_argument("folder", type=Path, help="the folder of transcripts, each under <client>/home/")
    parser.add_argument("labels", type=Path, nargs="?", help="the file of labels (default: probes.json in the folder)")
    arguments = parser.parse_args()

    labels = arguments.labels or arguments.folder / "probes.json"
    sessions = json.loads(labels.read_bytes())["sessions"]
    print_health(arguments.folder, sessions)
    print_tags(arguments.folder, sessions)


if __name__ == "__main__":
    main()
