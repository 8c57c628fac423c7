"""Imports many git bundles into a repository at once.

Git reads one bundle per process, and leaves a pack that every later process has to open. So thousands of small
bundles are first joined into one. That is possible because a pack's entries refer to each other by relative offsets.
"""

import hashlib
import re
import struct
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pantheon_desktop.storage.vault.git import Git, GitError

_HEADER = re.compile(
    rb"""
    \#[ ]v[23][ ]git[ ]bundle\n
    (?:@.*\n)*                       # capabilities
    (?P<commit>[0-9a-f]{40})[ ].*\n  # the first ref
    (?:.+\n)*                        # any further refs
    \n
    PACK\x00\x00\x00\x02             # the pack's signature and version
    (?P<object_count>(?s:.{4}))
    """,
    re.VERBOSE,
)
_PACK_VERSION = 2
_PACK_CHECKSUM_BYTES = 20
_MAX_PACK_OBJECTS = 2**32 - 1
_NAME_HASH_DIGITS = 32


@dataclass(frozen=True)
class Bundle:
    """The parts of a bundle that are needed to join it with others."""

    name: str
    commit: str
    object_count: int
    """How many objects the pack's header claims."""
    entries: bytes
    """The pack, without its header and its checksum."""


def bundle_name(content: bytes) -> str:
    """Return the name that a bundle must have, which is HASH-SIZE."""
    return f"{hashlib.sha256(content).hexdigest()[:_NAME_HASH_DIGITS]}-{len(content)}"


def size_in_name(name: str) -> int:
    """Return the size in bytes that a bundle's name states."""
    return int(name.partition("-")[2])


def parse_bundle(name: str, content: bytes) -> Bundle | None:
    """Take a bundle apart. Returns None if the content is not a bundle, or does not match its name."""
    header = _HEADER.match(content)
    if not header or bundle_name(content) != name:
        return None
    return Bundle(
        name=name,
        commit=header["commit"].decode(),
        object_count=int.from_bytes(header["object_count"]),
        entries=content[header.end() : -_PACK_CHECKSUM_BYTES],
    )


def unbundle(git: Git, bundles: Sequence[Bundle]) -> list[Bundle]:
    """Import the bundles' objects, and return the bundles that git found valid."""
    if not bundles or _try_import_together(git, bundles):
        return list(bundles)
    if len(bundles) == 1:
        return []

    # Bisect, so that one bad bundle does not keep the others out.
    middle = len(bundles) // 2
    return unbundle(git, bundles[:middle]) + unbundle(git, bundles[middle:])


def _try_import_together(git: Git, bundles: Sequence[Bundle]) -> bool:
    """Import the bundles as a single pack. Returns whether every bundle's commit is then complete."""
    object_count = sum(bundle.object_count for bundle in bundles)
    if object_count > _MAX_PACK_OBJECTS:
        return False

    with tempfile.TemporaryDirectory() as folder:
        joined = Path(folder) / "bundle"
        _write_joined_bundle(joined, bundles, object_count)
        commits = "".join(f"{bundle.commit}^{{commit}}\n" for bundle in bundles)
        try:
            git.run("bundle", "unbundle", str(joined))
            git.run("rev-list", "--quiet", "--objects", "--stdin", stdin=commits)
        except GitError as error:
            if "space" in error.stderr:  # A full disk is not a bundle's fault.
                raise
            return False
    return True


def _write_joined_bundle(path: Path, bundles: Sequence[Bundle], object_count: int) -> None:
    pack_header = b"PACK" + struct.pack(">II", _PACK_VERSION, object_count)
    pack = b"".join([pack_header, *(bundle.entries for bundle in bundles)])
    with path.open("wb") as file:
        file.write(f"# v2 git bundle\n{bundles[0].commit} refs/incoming\n\n".encode())
        file.write(pack)
        file.write(hashlib.sha1(pack, usedforsecurity=False).digest())
