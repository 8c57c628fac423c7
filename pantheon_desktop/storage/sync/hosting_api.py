"""Does over HTTP the two things that git cannot do with a repository: tell whether it is public, and create it."""

from enum import Enum, auto
from http import HTTPStatus
from urllib.parse import quote, urlsplit

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.storage.sync.address import RemoteAddress
from pantheon_desktop.storage.sync.login import Login, LoginError
from pantheon_desktop.storage.sync.remote import UnreachableError

_TIMEOUT_SECONDS = 20
_GIT_HEADERS = {"User-Agent": "git/2 (Pantheon)"}  # Some hosts answer any other client with a web page.
# 403 is not among these, because a firewall or a rate limit answers with it too.
_REFUSAL_STATUSES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.NOT_FOUND)


class PublicRepositoryError(PantheonError):
    """Anyone can read the repository."""


class UnknownPrivacyError(PantheonError):
    """Only the user can say whether the repository is private."""


class _AnonymousAccess(Enum):
    """A host's clear answer to a request for a repository that has no login."""

    GRANTED = auto()
    REFUSED = auto()


def probe_privacy(login: Login) -> str | None:
    """Check that a repository is private. Returns None if it is, or else the reason why that cannot be told.

    The repository is requested without a login, which works on any host and needs no permission of the token.

    Raises:
        PublicError: anyone can read the repository.
        UnreachableError: a well-known forge gives no clear answer just now.
    """
    address = login.address
    is_on_this_machine = not address.host or (address.is_loopback and not address.is_http)
    if is_on_this_machine:
        return None
    if address.text.startswith("git://"):  # This protocol has no logins.
        raise _public_error(address)
    if not address.http_url:
        return "ssh does not show who else can read it"

    answer = _request_anonymously(address.http_url)
    if answer is _AnonymousAccess.REFUSED:
        return None
    if answer is _AnonymousAccess.GRANTED:
        if address.is_loopback and not login.token:
            return None  # A server for this machine alone needs no logins.
        raise _public_error(address)
    if address.is_on_known_forge:  # A forge answers clearly once it is back, which is better than the user's word.
        raise UnreachableError(f"{address.http_url} cannot be reached, to check that it is private: {answer}.")
    return answer


def _request_anonymously(repository_url: str) -> _AnonymousAccess | str:
    """Request a repository without a login. An unclear outcome is returned as a description for the user."""
    import httpx2

    url = f"{repository_url}/info/refs?service=git-upload-pack"
    try:
        with httpx2.stream(
            "GET", url, headers=_GIT_HEADERS, timeout=_TIMEOUT_SECONDS, follow_redirects=True
        ) as response:
            if response.is_success and "x-git-upload-pack" in response.headers.get("content-type", ""):
                return _AnonymousAccess.GRANTED
            # A refusal by a sign-in page or by another host says nothing about the repository.
            if response.url.host != httpx2.URL(url).host or not response.url.path.endswith("/info/refs"):
                return "a request with no login is sent elsewhere"
            if response.status_code in _REFUSAL_STATUSES:
                return _AnonymousAccess.REFUSED
            return f"a request with no login gets an unclear answer ({response.status_code})"
    except (httpx2.HTTPError, httpx2.InvalidURL):  # Git may have a proxy or a certificate that this client lacks.
        return "a request with no login gets no answer"


def _public_error(address: RemoteAddress) -> PublicRepositoryError:
    return PublicRepositoryError(
        f"{address.text} is public: anyone could read your sessions.\n"
        "Make it private, or connect with --public if that is what you want."
    )


def create_private_repository(address: RemoteAddress, token: str) -> None:
    """Create a private repository on GitHub or GitHub Enterprise. An existing repository is left as it is."""
    import httpx2

    owner, _, name = address.path.removesuffix(".git").partition("/")
    if not address.host or not name or "/" in name:
        raise PantheonError("To create a repository, give its address as https://github.com/OWNER/NAME.")

    api_url = _api_url(address)
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
    try:
        with httpx2.Client(base_url=api_url, headers=headers, timeout=_TIMEOUT_SECONDS) as client:
            response = client.get("/user")
            if response.is_success:
                is_own_account = str(response.json()["login"]).lower() == owner.lower()
                endpoint = "/user/repos" if is_own_account else f"/orgs/{quote(owner)}/repos"
                repository = {"name": name, "private": True, "description": "A Pantheon vault"}
                response = client.post(endpoint, json=repository)
    except httpx2.HTTPError:
        raise UnreachableError(f"{api_url} cannot be reached.") from None
    except (ValueError, KeyError, TypeError):
        raise PantheonError(f"{address.host} is not GitHub. Create the repository there yourself.") from None

    if response.status_code == HTTPStatus.UNAUTHORIZED:
        raise LoginError(f"{address.host} refused the token: it is wrong or has expired.")
    if not response.is_success and "already exists" not in response.text:
        raise PantheonError(
            f"{address.host} would not create {owner}/{name} ({response.status_code}).\n"
            "The token may not create repositories for that owner, or the host is not GitHub. Create it there yourself."
        )


def _api_url(address: RemoteAddress) -> str:
    """Return the root of GitHub's API, taking any other host for GitHub Enterprise."""
    if address.host == "github.com":
        return "https://api.github.com"
    site = urlsplit(address.http_url or f"https://{address.host}")
    return f"{site.scheme}://{site.netloc}/api/v3"
