"""Compares the health that Pantheon reports with labelled transcripts. It runs in a throw-away home.

The labels are `{"sessions": [{"file", "native_id", "prompts": [{"line", "tags"}], "cuts": [{"lines", "health"}]}]}`.
"""

import argparse
import json
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

from harness import throw_away_home

from pantheon_desktop import Pantheon
from pantheon_desktop.analysis.language.prompts import read_prompt

Labels = dict[str, Any]


def archived(folder: Path, file: str, home: Path, lines: int | None) -> Pantheon:
    target = home / file.partition("/home/")[2]
    target.parent.mkdir(parents=True)
    target.write_bytes(b"\n".join((folder / file).read_bytes().split(b"\n")[:lines]) + b"\n")
    app = Pantheon(home / "pantheon")
    app.catch_up()
    return app


def health_at(folder: Path, session: Labels, cut: Labels) -> str:
    """Return the state that is reported for a session as it stood at a cut."""
    with throw_away_home() as home:
        return archived(folder, session["file"], home, cut["lines"]).health(session["native_id"]).state


def tag_counts(folder: Path, sessions: list[Labels]) -> Counter[tuple[str, bool, bool]]:
    """By tag, by whether Pantheon finds it and whether the labels have it."""
    counts: Counter[tuple[str, bool, bool]] = Counter()
    for session in (session for session in sessions if session["prompts"]):
        with throw_away_home() as home:
            app = archived(folder, session["file"], home, None)
            prompts = [turn for turn in app.show(session["native_id"]).turns if turn.kind == "prompt"]
        lines = (folder / session["file"]).read_bytes().split(b"\n")
        for number, labels in enumerate(session["prompts"]):
            time = datetime.fromisoformat(json.loads(lines[labels["line"] - 1])["timestamp"])
            prompt = read_prompt(min(prompts, key=lambda turn: abs((turn.time or time) - time)).text)
            found = {
                "correction": number > 0 and prompt.corrects,
                "reversal": number > 0 and prompt.reverses,
                "constraint": prompt.constrains,
            }
            counts.update((tag, is_found, tag in labels["tags"]) for tag, is_found in found.items())
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the transcripts, under <client>/home/")
    parser.add_argument("labels", type=Path, nargs="?", help="default: probes.json in that folder")
    arguments = parser.parse_args()
    sessions = json.loads((arguments.labels or arguments.folder / "probes.json").read_bytes())["sessions"]
    cuts = [(session, cut) for session in sessions for cut in session["cuts"]]
    health = Counter((cut["health"], health_at(arguments.folder, session, cut)) for session, cut in cuts)
    print("Health, labelled -> reported")
    for (labelled, reported), count in sorted(health.items()):
        print(f"{labelled:<8} -> {reported:<8}{count:>3}")
    counts = tag_counts(arguments.folder, sessions)
    for tag in sorted({tag for tag, _, _ in counts}):
        right, wrong, missed = counts[tag, True, True], counts[tag, True, False], counts[tag, False, True]
        precision, recall = right / max(1, right + wrong), right / max(1, right + missed)
        print(f"{tag:<12}precision {precision:.2f}  recall {recall:.2f}  ({right + missed} labelled)")


if __name__ == "__main__":
    main()
