"""Reads a repository's remotes, and gives each one spelling."""

import configparser
import contextlib
import posixpath
import re
from pathlib import Path

from pantheon_desktop.storage.vault.git import require_git

_REMOTE = re.compile(
    r"""
    (?: [a-z+]+:// (?:[^/]*@)? (?P<host>[^/:]+) (?::\d*)? /   # https://user@host:443/
      | (?:[^/]*@)? (?P<scp_host>[^/:\\]{2,}) :               # git@host: (a single letter is a drive)
    )
    (?P<path>[^?\#]+)
    """,
    re.VERBOSE,
)
_STARTER_NAME = re.compile(
    r"(?:^|[-_.])(?:starter|starterkit|template|boilerplate|scaffold|skeleton|quickstart)(?:$|[-_.])"
)


def plain_remote(url: str) -> str:
    """Return a remote as `host/owner/name`, without its transport or credentials. A folder gives an empty string."""
    if url.startswith("file:"):
        return ""
    match = _REMOTE.match(url.strip().lower())
    if not match:
        return ""
    host = match["host"] or match["scp_host"]
    path = match["path"].strip("/").removesuffix(".git")
    return f"{host}/{path}"


def remote_urls(git_folder: Path) -> list[str]:
    """Return the addresses of a repository's remotes as they are configured, starting with `origin`."""
    require_git()  # Without git, the import below fails with advice meant for programmers.
    from git import GitConfigParser  # Slow to import, and only needed for a new session.

    with contextlib.suppress(configparser.Error, OSError, ValueError):
        config = GitConfigParser(git_folder / "config", read_only=True, merge_includes=False)
        sections = [section for section in config.sections() if section.startswith("remote ")]
        sections.sort(key=lambda section: section != 'remote "origin"')
        return [config.get(section, "url", fallback="") for section in sections]
    return []


def is_named_after(folder_name: str, remote: str) -> bool:
    """Return whether a checkout has about its remote's name, as `shop`, `shop-2` and `web` have for `shop-web`."""
    folder_name = folder_name.lower()
    remote_name = posixpath.basename(remote)
    return folder_name in remote_name or remote_name in folder_name


def is_clone_of_starter(folder_name: str, remote: str) -> bool:
    """Return whether a checkout is a new project made from a starter, such as `shop` from `nextjs-starter`."""
    is_starter = bool(_STARTER_NAME.search(posixpath.basename(remote)))
    return is_starter and not is_named_after(folder_name, remote)
