"""Counts the strings of real transcripts that masking changes, and times it.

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

_AROUND_A_MARKER = re.compile(r".{0,60}\[masked:[\w-]+\].{0,20}")


def strings_of(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value.encode(errors="replace").decode()
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings_of(part)


def read_half(folder: Path, half: int) -> Iterator[str]:
    """Yields every string value in one half of the JSON Lines files, which may be compressed with xz."""
    for path in sorted(folder.rglob("*.jsonl*")):
        if zlib.crc32(path.name.removesuffix(".xz").encode()) % 2 != half:
            continue
        data = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        for line in data.splitlines():
            try:
                yield from strings_of(json.loads(line))
            except ValueError:
                continue


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", type=int, choices=(0, 1), default=1)
    parser.add_argument("--show", action="store_true", help="print the text around each marker")
    arguments = parser.parse_args()

    strings = list(read_half(arguments.folder, arguments.half))
    mask = Masker().mask
    started = time.process_time()
    masked = [mask(text) for text in strings]
    seconds = time.process_time() - started

    changed = [(before, after) for before, after in zip(strings, masked, strict=True) if before != after]
    if arguments.show:
        print(*sorted({place for _, after in changed for place in _AROUND_A_MARKER.findall(after)}), sep="\n")
    megabytes = sum(len(text.encode()) for text in strings) / 1e6
    print(f"changed: {len(changed):,} of {len(strings):,} strings")
    print(f"changed, counting equal strings once: {len(set(changed)):,} of {len(set(strings)):,}")
    print(f"changed by masking again: {sum(mask(after) != after for _, after in changed)}")
    print(f"speed: {megabytes / seconds:.1f} MB/s over {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
