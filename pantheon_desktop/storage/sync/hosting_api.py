"""The two things that git cannot do with a repository: tell whether it is public, and create it."""

from urllib.parse import quote, urlsplit

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.storage.sync.address import RemoteAddress
from pantheon_desktop.storage.sync.login import Login, LoginError
from pantheon_desktop.storage.sync.remote import UnreachableError

_TIMEOUT_SECONDS = 20
_AS_GIT = {"User-Agent": "git/2 (Pantheon)"}  # Some hosts answer all but git with a web page.
_REFUSALS = (401, 404)  # Not 403, which is also what a firewall or a rate limit says.
_SERVED, _REFUSED = "served", "refused"


class PublicError(PantheonError):
    pass


class UnknownPrivacyError(PantheonError):
    """Only the user can say whether the repository is private."""


def doubt_about_privacy(login: Login) -> str | None:
    """Ask for a repository as someone with no login would. Returns why that proves nothing, or None if it is private.

    That works on any host, and needs no permission of the token.

    Raises:
        PublicError: anyone can read it.
        UnreachableError: a well-known forge does not answer just now.
    """
    address = login.address
    if not address.host or (address.is_loopback and not address.is_http):
        return None  # It is on this machine.
    if address.text.startswith("git://"):
        raise _public(address)
    if not address.over_http:
        return "ssh does not show who else can read it"
    answer = _ask_without_a_login(address.over_http)
    if answer == _REFUSED:
        return None
    if answer == _SERVED:
        if address.is_loopback and not login.token:
            return None  # A server for this machine alone needs no logins.
        raise _public(address)
    if address.is_on_a_forge:  # These always tell, so waiting is better than the user's word.
        raise UnreachableError(f"{address.over_http} cannot be reached, to check that it is private: {answer}.")
    return answer


def _ask_without_a_login(repository: str) -> str:
    """Return `_SERVED`, `_REFUSED`, or else what happened, in words for the user."""
    import httpx2

    url = f"{repository}/info/refs?service=git-upload-pack"
    try:
        with httpx2.stream("GET", url, headers=_AS_GIT, timeout=_TIMEOUT_SECONDS, follow_redirects=True) as response:
            if response.is_success and "x-git-upload-pack" in response.headers.get("content-type", ""):
                return _SERVED
            # A refusal by a sign-in page or by another host says nothing about the repository.
            if response.url.host != httpx2.URL(url).host or not response.url.path.endswith("/info/refs"):
                return "a request with no login is sent elsewhere"
            if response.status_code in _REFUSALS:
                return _REFUSED
            return f"a request with no login gets an unclear answer ({response.status_code})"
    except (httpx2.HTTPError, httpx2.InvalidURL):  # Git may have a proxy or a certificate that this has not.
        return "a request with no login gets no answer"


def _public(address: RemoteAddress) -> PublicError:
    return PublicError(
        f"{address.text} is public: anyone could read your sessions.\n"
        "Make it private, or connect with --public if that is what you want."
    )


def create_private(address: RemoteAddress, token: str) -> None:
    """On GitHub or GitHub Enterprise. One that exists already is left as it is."""
    import httpx2

    owner, _, name = address.path.removesuffix(".git").partition("/")
    if not address.host or not name or "/" in name:
        raise PantheonError("To create a repository, give its address as https://github.com/OWNER/NAME.")
    site = urlsplit(address.over_http or f"https://{address.host}")
    api = "https://api.github.com" if address.host == "github.com" else f"{site.scheme}://{site.netloc}/api/v3"
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
    try:
        with httpx2.Client(base_url=api, headers=headers, timeout=_TIMEOUT_SECONDS) as client:
            response = client.get("/user")
            if response.is_success:
                is_own = str(response.json()["login"]).lower() == owner.lower()
                wanted = {"name": name, "private": True, "description": "A Pantheon vault"}
                response = client.post("/user/repos" if is_own else f"/orgs/{quote(owner)}/repos", json=wanted)
    except httpx2.HTTPError:
        raise UnreachableError(f"{api} cannot be reached.") from None
    except (ValueError, KeyError, TypeError):
        raise PantheonError(f"{address.host} is not GitHub. Create the repository there yourself.") from None
    if response.status_code == 401:
        raise LoginError(f"{address.host} refused the token: it is wrong or has expired.")
    if not response.is_success and "already exists" not in response.text:
        raise PantheonError(
            f"{address.host} would not create {owner}/{name} ({response.status_code}).\n"
            "The token may not create repositories for that owner, or the host is not GitHub. Create it there yourself."
        )
