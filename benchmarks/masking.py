"""Counts the strings of real transcripts that masking changes, and times the masking.

The transcripts are split in two by their file names, so that rules can be tuned on one half and judged on the other.
"""

import argparse
import json
import lzma
import re
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from pantheon_desktop.masking import Masker

# Matches a marker such as "[masked:github-token]", with up to 60 characters before it and 20 after it.
_MARKER_IN_CONTEXT = re.compile(r".{0,60}\[masked:[\w-]+\].{0,20}")
_BYTES_PER_MB = 1e6


def strings_in(value: object) -> Iterator[str]:
    """Yield every string value in parsed JSON, with any lone surrogates replaced."""
    if isinstance(value, str):
        yield value.encode(errors="replace").decode()
    elif isinstance(value, dict):
        for member in value.values():
            yield from strings_in(member)
    elif isinstance(value, list):
        for item in value:
            yield from strings_in(item)


def half_of(path: Path) -> int:
    """Return which half a file is in, 0 or 1. Compressing a file does not change its half."""
    return zlib.crc32(path.name.removesuffix(".xz").encode()) % 2


def read_half(folder: Path, half: int) -> Iterator[str]:
    """Yield every string value in one half of a folder's JSON Lines files, which may be compressed with xz."""
    for path in sorted(folder.rglob("*.jsonl*")):
        if half_of(path) != half:
            continue
        data = path.read_bytes()
        if path.suffix == ".xz":
            data = lzma.decompress(data)
        for line in data.splitlines():
            try:
                yield from strings_in(json.loads(line))
            except ValueError:
                continue


def print_markers(masked_texts: list[str]) -> None:
    """Print each distinct marker with the text around it."""
    excerpts: set[str] = set()
    for text in masked_texts:
        excerpts.update(_MARKER_IN_CONTEXT.findall(text))
    print("\n".join(sorted(excerpts)))


def main() -> None:
    """Mask one half of the transcripts, and print the counts and the speed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of transcripts")
    parser.add_argument("--half", type=int, choices=(0, 1), default=1, help="which half to read (default: 1)")
    parser.add_argument("--show", action="store_true", help="print the text around each marker")
    arguments = parser.parse_args()

    strings = list(read_half(arguments.folder, arguments.half))
    mask = Masker().mask
    start = time.process_time()
    masked = [mask(text) for text in strings]
    seconds = time.process_time() - start

    changes = [(before, after) for before, after in zip(strings, masked, strict=True) if before != after]
    if arguments.show:
        print_markers([after for _, after in changes])

    changed_again = sum(mask(after) != after for _, after in changes)
    megabytes = sum(len(text.encode()) for text in strings) / _BYTES_PER_MB
    print(f"changed: {len(changes):,} of {len(strings):,} strings")
    print(f"changed, counting equal strings once: {len(set(changes)):,} of {len(set(strings)):,}")
    print(f"changed by masking again: {changed_again}")
    print(f"speed: {megabytes / seconds:.1f} MB/s over {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
