"""The two things that git cannot do with a repository: tell whether it is public, and create it."""

from urllib.parse import quote, urlsplit

from pantheon_desktop.errors import PantheonError
from pantheon_desktop.sync.address import Address
from pantheon_desktop.sync.login import Login, LoginError
from pantheon_desktop.sync.remote import UnreachableError

_TIMEOUT_SECONDS = 20


class PublicError(PantheonError):
    pass


def is_public(login: Login) -> bool:
    """Whether it answers someone with no login. That works on any host, and needs no permission of the token."""
    import httpx2

    address = login.address
    if address.is_loopback and not login.token:
        return False
    if not address.over_http:
        return address.text.startswith("git://")
    url = f"{address.over_http}/info/refs?service=git-upload-pack"
    try:
        with httpx2.stream("GET", url, timeout=_TIMEOUT_SECONDS, follow_redirects=True) as response:
            return response.is_success and "x-git-upload-pack" in response.headers.get("content-type", "")
    except httpx2.HTTPError:
        if address.is_on_a_forge:  # Elsewhere git may have a proxy or a certificate that the public has not.
            raise UnreachableError(f"{address.over_http} cannot be reached, to check that it is private.") from None
        return False


def create_private(address: Address, token: str) -> None:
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
