"""Where a vault is, from whatever the user types or pastes."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from pantheon_desktop.core.errors import PantheonError

_LONGEST = 2000
_RCLONE = re.compile(r"rclone:\w[\w .@+-]*:.*")
_SCP = re.compile(r"(?:\w[\w.-]*@)?(?P<host>\w[\w.-]+):(?!:)(?P<path>[^\\]+)")
_WITHOUT_SCHEME = re.compile(r"[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}/[^/]+/.+")
_FORGES = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SHORTEST_TOKEN = 20
_EXAMPLES = "Give a URL such as https://github.com/you/vault, a folder, or rclone:REMOTE:PATH."


@dataclass(frozen=True)
class RemoteAddress:
    kind: Literal["git", "folder", "rclone"]
    text: str
    """As it is saved and shown. It holds no secret."""
    host: str = ""
    path: str = ""
    user: str = ""
    token: str = field(default="", repr=False)
    """One that was typed into the URL."""

    @property
    def is_http(self) -> bool:
        return self.text.startswith(("https://", "http://"))

    @property
    def is_loopback(self) -> bool:
        return self.host in _LOOPBACK

    @property
    def is_on_a_forge(self) -> bool:
        return self.host in _FORGES

    def is_same_place(self, other: "RemoteAddress") -> bool:
        """Whatever the transport. A folder is searched below its top, so one inside another counts."""
        one, two = (Path(address.host, address.path.removesuffix(".git")) for address in (self, other))
        is_another_server = self.is_http and other.is_http and urlsplit(self.text).port != urlsplit(other.text).port
        return (
            self.kind == other.kind and not is_another_server and (one.is_relative_to(two) or two.is_relative_to(one))
        )

    @property
    def over_http(self) -> str | None:
        """The same repository as anyone on the web would ask for it, where that is known."""
        if self.is_http:
            return self.text
        return f"https://{self.host}/{self.path}" if self.is_on_a_forge else None


def parse(typed: str) -> RemoteAddress:
    text = typed.strip().strip("\"'“”<>").removeprefix("git clone ").strip()
    if not text or len(text) > _LONGEST or re.search(r"[\x00-\x1f]|^-|^\w+::", text):
        raise PantheonError(f"That is not the address of a vault.\n{_EXAMPLES}")
    if text.startswith("rclone:"):
        if not _RCLONE.fullmatch(text):  # A connection string could hold a password.
            raise PantheonError("Name a remote that `rclone config` has set up, as in rclone:drive:Pantheon.")
        return RemoteAddress("rclone", text.rstrip("/"), path=text.removeprefix("rclone:").rstrip("/"))
    if text.startswith("file://"):
        path = Path(url2pathname(urlsplit(text).path))
        return _folder(path) if path.is_dir() and not _is_bare(path) else RemoteAddress("git", text, path=str(path))
    if "://" in text:
        return _url(text)
    if scp := _SCP.fullmatch(text):
        return RemoteAddress("git", text, scp["host"].lower(), scp["path"].strip("/"))
    if _WITHOUT_SCHEME.fullmatch(text) and not Path(text).parent.exists():
        return _url(f"https://{text}")
    path = Path(text).expanduser().absolute()
    if re.fullmatch(r"[\w-]+", text) and not path.exists():  # More likely a vault's name than a new folder here.
        raise PantheonError(f"There is no folder {text} here. To make one, write ./{text}\n{_EXAMPLES}")
    return RemoteAddress("git", path.as_uri(), path=str(path)) if _is_bare(path) else _folder(path)


def _folder(path: Path) -> RemoteAddress:
    return RemoteAddress("folder", str(path), path=str(path))


def _is_bare(path: Path) -> bool:
    return (path / "HEAD").is_file() and (path / "objects").is_dir()


def _url(text: str) -> RemoteAddress:
    try:
        url = urlsplit(text)
        host, _ = url.hostname or "", url.port
    except ValueError:
        raise PantheonError(f"That URL's host or port is not valid.\n{_EXAMPLES}") from None
    if host == "drive.google.com":
        raise PantheonError(
            "That is a web page. Give the folder that Drive keeps on this machine, or an rclone remote."
        )
    if url.scheme not in ("https", "http", "ssh", "git") or not re.match(r"[\w:]", host):
        raise PantheonError(f"A git remote is reached over https or ssh.\n{_EXAMPLES}")
    place, path = url.netloc.rpartition("@")[2].lower(), url.path.strip("/")
    user, token = unquote(url.username or ""), unquote(url.password or "")
    if not url.scheme.startswith("http"):
        if token:
            raise PantheonError("Leave the password out of the URL. Over ssh, Pantheon uses your keys.")
        return RemoteAddress("git", text, host, path)
    if host in ("github.com", "www.github.com"):  # From a browser, it may go on to a branch or a tab.
        host = place = "github.com"
        path = "/".join(path.split("/")[:2])
    if not token and len(user) >= _SHORTEST_TOKEN:
        user, token = "", user
    return RemoteAddress("git", f"{url.scheme}://{place}/{path}".rstrip("/"), host, path, user, token)
