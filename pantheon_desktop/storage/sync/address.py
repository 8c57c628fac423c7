"""Parses the address of a vault's remote from whatever the user types or pastes."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import url2pathname

from pantheon_desktop.core.errors import PantheonError

_MAX_ADDRESS_CHARACTERS = 2000
_MIN_TOKEN_CHARACTERS = 20  # In a URL with no password, a user name this long is taken for a token.
_KNOWN_FORGES = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_GIT_SCHEMES = ("https", "http", "ssh", "git")
_EXAMPLES = "Give a URL such as https://github.com/you/vault, a folder, or rclone:REMOTE:PATH."

# A control character, an option (--upload-pack=date) or one of git's remote helpers (ext::sh).
_UNSAFE = re.compile(r"[\x00-\x1f]|^-|^\w+::")
# rclone:drive:Pantheon
_RCLONE_REMOTE = re.compile(r"rclone:\w[\w .@+-]*:.*")
# git@github.com:you/vault.git
_SCP_STYLE = re.compile(r"(?:\w[\w.-]*@)?(?P<host>\w[\w.-]+):(?!:)(?P<path>[^\\]+)")
# github.com/you/vault
_URL_WITHOUT_SCHEME = re.compile(r"[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}/[^/]+/.+")
_SINGLE_WORD = re.compile(r"[\w-]+")
# A name or an IP address starts like this. A host that starts with a dash would be an option to ssh.
_START_OF_HOST = re.compile(r"[\w:]")


@dataclass(frozen=True)
class RemoteAddress:
    """The address of a git repository, a folder or an rclone remote."""

    kind: Literal["git", "folder", "rclone"]
    text: str
    """The address as it is saved and shown. It holds no secret."""
    host: str = ""
    """The server of a git repository. It is empty for a repository on a disk, and for the other kinds."""
    path: str = ""
    user: str = ""
    """The user name that was typed into an HTTP URL."""
    token: str = field(default="", repr=False)
    """The token that was typed into an HTTP URL."""

    @property
    def is_http(self) -> bool:
        """Whether the remote is reached over HTTP or HTTPS."""
        return self.text.startswith(("https://", "http://"))

    @property
    def is_loopback(self) -> bool:
        """Whether the server runs on this machine."""
        return self.host in _LOOPBACK_HOSTS

    @property
    def is_on_known_forge(self) -> bool:
        """Whether the server is a well-known public service, such as GitHub."""
        return self.host in _KNOWN_FORGES

    @property
    def http_url(self) -> str | None:
        """The URL at which anyone on the web would ask for the repository, or None if that is not known."""
        if self.is_http:
            return self.text
        if self.is_on_known_forge:
            return f"https://{self.host}/{self.path}"
        return None

    def overlaps(self, other: "RemoteAddress") -> bool:
        """Return whether two addresses lead to the same place, whatever their transports.

        A place inside the other counts too, because a folder's subfolders are searched for bundles.
        """
        if self.kind != other.kind:
            return False
        if self.is_http and other.is_http and urlsplit(self.text).port != urlsplit(other.text).port:
            return False

        place = Path(self.host, self.path.removesuffix(".git"))
        other_place = Path(other.host, other.path.removesuffix(".git"))
        return place.is_relative_to(other_place) or other_place.is_relative_to(place)


def parse_address(typed: str) -> RemoteAddress:
    """Parse an address, ignoring quotes around it and a leading `git clone`.

    Raises:
        PantheonError: the text is not an address, or is not safe to use.
    """
    text = typed.strip().strip("\"'“”<>").removeprefix("git clone ").strip()
    if not text or len(text) > _MAX_ADDRESS_CHARACTERS or _UNSAFE.search(text):
        raise PantheonError(f"That is not the address of a vault.\n{_EXAMPLES}")

    if text.startswith("rclone:"):
        return _parse_rclone_remote(text)
    if text.startswith("file://"):
        return _parse_file_url(text)
    if "://" in text:
        return _parse_url(text)
    if match := _SCP_STYLE.fullmatch(text):
        return RemoteAddress("git", text, host=match["host"].lower(), path=match["path"].strip("/"))
    if _URL_WITHOUT_SCHEME.fullmatch(text) and not Path(text).parent.exists():
        return _parse_url(f"https://{text}")
    return _parse_path(text)


def _parse_rclone_remote(text: str) -> RemoteAddress:
    if not _RCLONE_REMOTE.fullmatch(text):  # A connection string is refused, as it could hold a password.
        raise PantheonError("Name a remote that `rclone config` has set up, as in rclone:drive:Pantheon.")
    text = text.rstrip("/")
    return RemoteAddress("rclone", text, path=text.removeprefix("rclone:"))


def _parse_file_url(text: str) -> RemoteAddress:
    path = Path(url2pathname(urlsplit(text).path))
    if path.is_dir() and not _is_bare_repository(path):
        return _folder_address(path)
    return RemoteAddress("git", text, path=str(path))


def _parse_path(text: str) -> RemoteAddress:
    path = Path(text).expanduser().absolute()
    if _SINGLE_WORD.fullmatch(text) and not path.exists():  # It is more likely a vault's name than a new folder.
        raise PantheonError(f"There is no folder {text} here. To make one, write ./{text}\n{_EXAMPLES}")
    if _is_bare_repository(path):
        return RemoteAddress("git", path.as_uri(), path=str(path))
    return _folder_address(path)


def _folder_address(path: Path) -> RemoteAddress:
    return RemoteAddress("folder", str(path), path=str(path))


def _is_bare_repository(path: Path) -> bool:
    return (path / "HEAD").is_file() and (path / "objects").is_dir()


def _parse_url(text: str) -> RemoteAddress:
    try:
        url = urlsplit(text)
        _ = url.port  # The port is only validated when it is read.
    except ValueError:
        raise PantheonError(f"That URL's host or port is not valid.\n{_EXAMPLES}") from None

    host = url.hostname or ""
    if host == "drive.google.com":
        raise PantheonError(
            "That is a web page. Give the folder that Drive keeps on this machine, or an rclone remote."
        )
    if url.scheme not in _GIT_SCHEMES or not _START_OF_HOST.match(host):
        raise PantheonError(f"A git remote is reached over https or ssh.\n{_EXAMPLES}")

    if url.scheme.startswith("http"):
        return _http_address(url, host)
    if url.password:
        raise PantheonError("Leave the password out of the URL. Over ssh, Pantheon uses your keys.")
    return RemoteAddress("git", text, host=host, path=url.path.strip("/"))


def _http_address(url: SplitResult, host: str) -> RemoteAddress:
    """Return the address of an HTTP URL, with any user name and token taken out of its text."""
    host_and_port = url.netloc.rpartition("@")[2].lower()
    path = url.path.strip("/")
    if host in ("github.com", "www.github.com"):
        host = host_and_port = "github.com"
        # A URL that was copied from a browser may go on after OWNER/NAME, to a branch or a tab.
        path = "/".join(path.split("/")[:2])

    user = unquote(url.username or "")
    token = unquote(url.password or "")
    if not token and len(user) >= _MIN_TOKEN_CHARACTERS:
        token = user
        user = ""

    text = f"{url.scheme}://{host_and_port}/{path}".rstrip("/")
    return RemoteAddress("git", text, host=host, path=path, user=user, token=token)
