"""Measures retrieval in 2,000 tokens, and with --ablate what each stage adds. It runs in a throw-away home."""

import argparse
import dataclasses
import os
import statistics
import time
from pathlib import Path

import corpora
from corpora import Probe
from harness import plain, throw_away_home

from pantheon_desktop import Pantheon
from pantheon_desktop.core.settings import SettingsFile, Stages


def measure(app: Pantheon, probes: list[Probe]) -> str:
    marks: dict[str, list[float]] = {"evidence": [], "doubted": [], "abstained": [], "repeats": []}
    seconds = []
    for probe in probes:
        started = time.perf_counter()
        evidence = app.retrieve(probe.question, probe.space, budget=2000)
        seconds.append(time.perf_counter() - started)
        text, spans = plain(evidence.text), [span.text for span in evidence.spans]
        marks["doubted" if probe.answers else "abstained"].append(evidence.confidence != "strong")
        marks["repeats"].append(1 - len(set(spans)) / len(spans) if spans else 0)
        if probe.answers:
            marks["evidence"].append(
                statistics.fmean(any(plain(key) in text for key in keys) for keys in probe.answers)
            )
    figures = [f"{name} {statistics.fmean(values):.3f}" for name, values in marks.items() if values]
    return "  ".join([*figures, f"p50 {statistics.median(seconds) * 1000:.0f} ms"])


def lay_out(kind: str, paths: list[Path], home: Path) -> list[Probe]:
    if kind == "coding":
        return list(corpora.coding_sessions(home, paths[-1], paths[0].parent))
    if kind == "locomo":
        return list(corpora.locomo(home, paths[0]))
    if kind == "longmemeval":
        return list(corpora.longmemeval(home, paths))
    os.environ["HOME"] = os.environ["USERPROFILE"] = str(paths[0])
    return list(corpora.needles(paths[0], "typo_query" if kind == "typo-needles" else "query"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["coding", "locomo", "longmemeval", "needles", "typo-needles"])
    parser.add_argument("paths", nargs="+", type=lambda path: Path(path).absolute())
    parser.add_argument("--ablate", action="store_true", help="switch each stage the other way in turn")
    parser.add_argument("--embeddings", action="store_true", help="download the local model and use it")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="ask only every Nth question")
    arguments = parser.parse_args()
    with throw_away_home() as home:
        probes = lay_out(arguments.kind, arguments.paths, home)[:: arguments.every]
        app = Pantheon(home / "pantheon")
        app.scan()
        if arguments.embeddings:
            app.enable_embeddings()
            app.embed()
        print(f"{len(probes)} questions\n{'defaults':<16}{measure(app, probes)}", flush=True)
        settings = SettingsFile(app.paths()["settings"][0])
        for stage, usual in dataclasses.asdict(Stages()).items():
            if arguments.ablate and (stage != "vectors" or arguments.embeddings):
                settings.save("retrieval", {stage: not usual})
                print(f"{'-' if usual else '+'} {stage:<14}{measure(app, probes)}", flush=True)
                settings.save("retrieval", {stage: None})
        app.close()


if __name__ == "__main__":
    main()
