"""Turns what git says into a cause and a remedy."""

import re

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import one_line
from pantheon_desktop.masking import Masker
from pantheon_desktop.storage.sync.login import Login, LoginError
from pantheon_desktop.storage.sync.remote import PushRejectedError, UnreachableError

_OFFLINE = (
    r"could not resolve (?:host|proxy)|(?:failed to|couldn't|unable to) connect|connection (?:refused|reset|closed)|"
    r"timed out|network is unreachable|no route to host|empty reply|too slow|unable to look up|error: 50[234]"
)


class NotFoundError(PantheonError):
    pass


def explain(said: str, login: Login) -> PantheonError:
    where, host, gist = login.address.text, login.address.host, _gist(said, login)
    causes: dict[str, PantheonError] = {
        r"\[rejected\]|cannot lock ref|failed to update ref|incorrect old value|reference already exists": (
            PushRejectedError(f"{where} rejected the push, as it keeps changing or is locked: {gist}")
        ),
        r"(?s)remote:[^\n]*secret.*\[remote rejected\]": PantheonError(
            f"{where} rejected the push, as it found a secret: {gist}\nMask it with `pantheon redact`."
        ),
        r"\[remote rejected\]": PantheonError(f"{where} rejected the push: {gist}\nCheck its rules and its quota."),
        r"could not read (?:username|password)|authentication failed|error: 401": LoginError(_refusal(login)),
        r"permission denied \(": PantheonError(
            f"{host} refused your ssh keys.\nAdd one to your account there, and to ssh-agent."
        ),
        "host key verification failed": PantheonError(
            f"ssh does not know the host key of {host}.\nConnect once with ssh, and check it."
        ),
        r"error: 403|permission to .* denied|access denied|write access": LoginError(
            f"{where} denied access (403): this login may not write there, or its token has expired.\n"
            "Give it read and write access to the repository's contents."
        ),
        r"error: 429|rate limit": UnreachableError(f"{where} is limiting requests. Pantheon tries again later."),
        r"error: 30\d": PantheonError(f"{where} has moved. Connect again with its new address."),
        r"repository.* not found|does not appear to be a git repo|error: 404|is this a git repo": NotFoundError(
            f"There is no repository at {where}, or this login cannot see it.\nCheck the address."
        ),
        "certificate": PantheonError(f"The certificate of {host} is not trusted: {gist}"),
    }
    if cause := next((error for sign, error in causes.items() if re.search(sign, said, re.IGNORECASE)), None):
        return cause
    if offline := re.search(_OFFLINE, said, re.IGNORECASE):
        hint = f"\nFor an rclone remote, write rclone:{where}" if re.match(r"[\w-]+:(?!//)", where) else ""
        return UnreachableError(f"{where} cannot be reached ({offline[0].lower()}). Nothing is lost meanwhile.{hint}")
    return PantheonError(f"git could not exchange with {where}: {gist}")


def _refusal(login: Login) -> str:
    where = login.address.text
    if login.source == "git":
        return f"{where} asks for a login, and git has none that it accepts.\nConnect with a token."
    remedy = {"token": "Connect again with a new one.", "gh": "Run `gh auth login`."}
    advice = remedy.get(login.source, f"Set {login.source} to a new one.")
    return f"{where} refused the token: it is wrong or has expired.\n{advice}"


def _gist(said: str, login: Login) -> str:
    """The remote's own words if it had any, else git's. They are someone else's text, and may repeat the token."""
    lines = [line for line in said.splitlines() if not line.startswith(("hint:", "To ", "error: failed to push"))]
    theirs = [line.removeprefix("remote:") for line in lines if line.startswith("remote:")]
    text = " ".join(theirs or lines)
    return one_line(Masker().mask(text.replace(login.token, "…") if login.token else text), 300)
