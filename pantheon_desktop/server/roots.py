"""Chooses a caller's folder. Editors start a server in the home folder or in `/`, and name their project as a root."""

from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

WAIT_SECONDS = 2


def folder_among(roots: Iterable[str], cwd: str) -> str:
    """Return the server's own folder if it is in one of the client's roots or there are none, and else the first."""
    addresses = [urlsplit(root) for root in roots]
    folders = [url2pathname(address.path) for address in addresses if address.scheme == "file"]
    is_in_a_root = any(Path(cwd).is_relative_to(Path(folder).resolve()) for folder in folders)
    return cwd if is_in_a_root or not folders else folders[0]
