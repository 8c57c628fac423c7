"""Splits files into batches of a limited size, to bound memory and the size of each upload."""

from collections.abc import Iterator, Mapping

from pantheon_desktop.storage.vault.git import Git, Tree


def group_by_size(sizes: Mapping[str, int], max_bytes: int, max_members: int | None = None) -> Iterator[list[str]]:
    """Yield the keys of `sizes` in order, in groups that stay within both limits.

    A key that is larger than `max_bytes` gets a group of its own.
    """
    group: list[str] = []
    group_bytes = 0
    for key, size in sizes.items():
        is_full = group_bytes + size > max_bytes or len(group) == max_members
        if group and is_full:
            yield group
            group = []
            group_bytes = 0
        group.append(key)
        group_bytes += size
    if group:
        yield group


def split_into_batches(git: Git, files: Tree, max_bytes: int) -> list[Tree]:
    """Split files, in order, into batches of at most `max_bytes` of content. A larger file gets a batch of its own."""
    blob_sizes = git.sizes(files.values())
    file_sizes = {path: blob_sizes[blob] for path, blob in files.items()}
    return [{path: files[path] for path in paths} for paths in group_by_size(file_sizes, max_bytes)]
