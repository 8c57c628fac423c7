"""Brings many bundles into a repository at once.

Git reads one bundle in a process, and leaves a pack that every later process has to open. So thousands of small
bundles are first joined into one, which is possible because an entry of a pack refers to others by distance.
"""

import hashlib
import re
import struct
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pantheon_desktop.storage.vault.git import Git, GitError

_HEAD = re.compile(
    rb"# v[23] git bundle\n(?:@.*\n)*(?P<commit>[0-9a-f]{40}) .*\n(?:.+\n)*\nPACK\0\0\0\x02(?P<count>(?s:.{4}))"
)
_CHECKSUM_BYTES = 20
_MOST_OBJECTS = 2**32 - 1


@dataclass(frozen=True)
class Bundle:
    name: str
    commit: str
    count: int
    """How many objects its pack says that it has."""
    entries: bytes
    """The pack, without its header and its checksum."""


def name_of(content: bytes) -> str:
    """Return the name that a bundle must have: its hash and its size."""
    return f"{hashlib.sha256(content).hexdigest()[:32]}-{len(content)}"


def read_bundle(name: str, content: bytes) -> Bundle | None:
    """Take a bundle apart. Returns None if it has not arrived whole, or is no bundle."""
    head = _HEAD.match(content)
    if not head or name_of(content) != name:
        return None
    return Bundle(name, head["commit"].decode(), int.from_bytes(head["count"]), content[head.end() : -_CHECKSUM_BYTES])


def unbundle(git: Git, bundles: Sequence[Bundle]) -> list[Bundle]:
    """Store the bundles' objects, and return the bundles that git found sound."""
    if not bundles or _store_together(git, bundles):
        return list(bundles)
    if len(bundles) == 1:
        return []
    half = len(bundles) // 2  # One bad bundle must not keep the others out.
    return unbundle(git, bundles[:half]) + unbundle(git, bundles[half:])


def _store_together(git: Git, bundles: Sequence[Bundle]) -> bool:
    count = sum(bundle.count for bundle in bundles)
    if count > _MOST_OBJECTS:
        return False
    pack = b"".join([b"PACK", struct.pack(">II", 2, count), *(bundle.entries for bundle in bundles)])
    with tempfile.TemporaryDirectory() as folder:
        joined = Path(folder) / "bundle"
        with joined.open("wb") as file:
            file.write(f"# v2 git bundle\n{bundles[0].commit} refs/incoming\n\n".encode())
            file.write(pack)
            file.write(hashlib.sha1(pack, usedforsecurity=False).digest())
        commits = "".join(f"{bundle.commit}^{{commit}}\n" for bundle in bundles)
        try:
            git.run("bundle", "unbundle", str(joined))
            git.run("rev-list", "--quiet", "--objects", "--stdin", stdin=commits)
        except GitError as error:
            if "space" in error.said:  # The disk's fault, and not a bundle's.
                raise
            return False
    return True
