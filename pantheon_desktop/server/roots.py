"""Chooses a caller's folder. Editors start a server in the home folder or in `/`, and name their project as a root."""

from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

ROOTS_WAIT_SECONDS = 2
"""How long a tool call waits for the client to list its roots."""


def choose_folder(root_uris: Iterable[str], server_folder: str) -> str:
    """Return the server's folder if it is in one of the client's roots, or if there are none. Else, the first root."""
    urls = [urlsplit(uri) for uri in root_uris]
    roots = [_local_path(url.path) for url in urls if url.scheme == "file"]
    is_in_a_root = any(Path(server_folder).is_relative_to(Path(root).resolve()) for root in roots)
    if is_in_a_root or not roots:
        return server_folder
    return roots[0]


def _local_path(url_path: str) -> str:
    from urllib.request import url2pathname  # It is slow to import, and most clients have no roots.

    return url2pathname(url_path)
