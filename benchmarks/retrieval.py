"""Measures retrieval within 2,000 tokens, and with --ablate what each stage adds. It runs in a throw-away home.

Each line of the output has these means:
  evidence   the share of a question's evidence that was returned
  doubted    the share of questions with an answer for which the confidence was not strong
  abstained  the same share, of the questions with no answer
  repeats    the share of returned passages that repeat another exactly
"""

import re
import statistics
import time
from pathlib import Path

import corpora
from corpora import Probe
from harness import make_parser, milliseconds_since, throw_away_home, use_home
from msgspec.structs import asdict

from pantheon_desktop import Pantheon
from pantheon_desktop.core.settings import RetrievalSettings, SettingsFile

BUDGET_TOKENS = 2000

# Matches the indentation and quote marks at the start of a line, and Markdown's marks for code and emphasis.
_MARKDOWN_MARKS = re.compile(r"^[ \t>]+|[`*]", re.MULTILINE)


def normalise(text: str) -> str:
    """Return a text without the differences in white space, case and Markdown that quoting may introduce."""
    return " ".join(_MARKDOWN_MARKS.sub("", text).lower().split())


def share_of_evidence(probe: Probe, retrieved_text: str) -> float:
    """Return the share of a question's pieces of evidence that a text holds."""
    text = normalise(retrieved_text)
    hits = [any(normalise(wording) in text for wording in wordings) for wordings in probe.evidence]
    return statistics.fmean(hits)


def share_of_repeats(passages: list[str]) -> float:
    """Return the share of passages that repeat an earlier passage."""
    return 1 - len(set(passages)) / len(passages) if passages else 0


def measure(app: Pantheon, probes: list[Probe]) -> str:
    """Ask every question, and return a line with the mean scores and the median time."""
    scores: dict[str, list[float]] = {"evidence": [], "doubted": [], "abstained": [], "repeats": []}
    times_ms = []
    for probe in probes:
        start = time.perf_counter()
        result = app.retrieve(probe.question, probe.space, budget=BUDGET_TOKENS)
        times_ms.append(milliseconds_since(start))

        is_unsure = result.confidence != "strong"
        if probe.evidence:
            scores["evidence"].append(share_of_evidence(probe, result.text))
            scores["doubted"].append(is_unsure)
        else:
            scores["abstained"].append(is_unsure)
        scores["repeats"].append(share_of_repeats([span.text for span in result.spans]))

    means = [f"{name} {statistics.fmean(values):.3f}" for name, values in scores.items() if values]
    return "  ".join([*means, f"p50 {statistics.median(times_ms):.0f} ms"])


def print_ablation(app: Pantheon, probes: list[Probe], *, has_embeddings: bool) -> None:
    """Print a line for each stage, measured with only that stage switched from its default."""
    settings = SettingsFile(app.paths()["settings"][0])
    for stage, is_on_by_default in asdict(RetrievalSettings()).items():
        if stage == "vectors" and not has_embeddings:
            continue
        settings.save("retrieval", {stage: not is_on_by_default})
        sign = "-" if is_on_by_default else "+"
        print(f"{sign} {stage:<14}{measure(app, probes)}", flush=True)
        settings.save("retrieval", {stage: None})


def prepare_corpus(kind: str, paths: list[Path], home: Path) -> list[Probe]:
    """Put a data set's sessions where a scan will find them, and return its questions."""
    if kind == "coding":
        return list(corpora.write_coding_sessions(home, labels=paths[-1], transcripts=paths[0].parent))
    if kind == "locomo":
        return list(corpora.write_locomo(home, paths[0]))
    if kind == "longmemeval":
        return list(corpora.write_longmemeval(home, paths))

    use_home(paths[0])  # A corpus with needles is a home folder already.
    field = "typo_query" if kind == "typo-needles" else "query"
    return list(corpora.read_needles(paths[0], field))


def main() -> None:
    """Archive a data set, and print how well its questions are answered."""
    parser = make_parser(__doc__)
    parser.add_argument("kind", choices=["coding", "locomo", "longmemeval", "needles", "typo-needles"])
    parser.add_argument("paths", nargs="+", type=lambda path: Path(path).absolute(), help="see corpora.py")
    parser.add_argument("--ablate", action="store_true", help="switch each stage from its default in turn")
    parser.add_argument("--embeddings", action="store_true", help="download the local model and use it")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="ask only every Nth question")
    arguments = parser.parse_args()

    with throw_away_home() as home:
        probes = prepare_corpus(arguments.kind, arguments.paths, home)[:: arguments.every]
        app = Pantheon(home / "pantheon")
        app.scan()
        if arguments.embeddings:
            app.enable_embeddings()
            app.embed()

        print(f"{len(probes)} questions")
        print(f"{'defaults':<16}{measure(app, probes)}", flush=True)
        if arguments.ablate:
            print_ablation(app, probes, has_embeddings=arguments.embeddings)
        app.close()


if __name__ == "__main__":
    main()
