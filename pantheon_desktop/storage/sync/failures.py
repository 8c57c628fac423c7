"""Turns the output of a git command that failed on a remote into an error with a cause and a remedy."""

import re

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import one_line
from pantheon_desktop.masking import Masker
from pantheon_desktop.storage.sync.login import Login, LoginError
from pantheon_desktop.storage.sync.remote import PushRejectedError, UnreachableError

_MAX_QUOTED_BYTES = 300
_BOILERPLATE_PREFIXES = ("hint:", "To ", "error: failed to push")
_LIKE_RCLONE_REMOTE = re.compile(r"[\w-]+:(?!//)")  # Git takes "drive:Pantheon" for a path on the ssh host "drive".


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_CONCURRENT_PUSH = _any_of(
    r"\[rejected\]", "cannot lock ref", "failed to update ref", "incorrect old value", "reference already exists"
)
_SECRET_IN_PUSH = _any_of(r"(?s)remote:[^\n]*secret.*\[remote rejected\]")
_DECLINED_PUSH = _any_of(r"\[remote rejected\]")
_BAD_LOGIN = _any_of("could not read (?:username|password)", "authentication failed", "error: 401")
_BAD_SSH_KEY = _any_of(r"permission denied \(")
_UNKNOWN_HOST_KEY = _any_of("host key verification failed")
_FORBIDDEN = _any_of("error: 403", "permission to .* denied", "access denied", "write access")
_RATE_LIMITED = _any_of("error: 429", "rate limit")
_MOVED = _any_of(r"error: 30\d")
_NOT_FOUND = _any_of("repository.* not found", "does not appear to be a git repo", "error: 404", "is this a git repo")
_BAD_CERTIFICATE = _any_of("certificate")
_OFFLINE = _any_of(
    "could not resolve (?:host|proxy)",
    "(?:failed to|couldn't|unable to) connect",
    "connection (?:refused|reset|closed)",
    "timed out",
    "network is unreachable",
    "no route to host",
    "empty reply",
    "too slow",
    "unable to look up",
    "error: 50[234]",
)


class RepositoryNotFoundError(PantheonError):
    """There is no repository at an address, or the login cannot see it."""


def explain_git_failure(stderr: str, login: Login) -> PantheonError:
    """Return the error to raise for git's output. If the output shows several causes, the first to be checked wins."""
    for explain in (_explain_rejected_push, _explain_refused_login, _explain_connection_failure):
        if error := explain(stderr, login):
            return error
    return PantheonError(f"git could not sync with {login.address.text}: {_quote(stderr, login)}")


def _explain_rejected_push(stderr: str, login: Login) -> PantheonError | None:
    url = login.address.text
    if _CONCURRENT_PUSH.search(stderr):
        return PushRejectedError(f"{url} rejected the push, as it keeps changing or is locked: {_quote(stderr, login)}")
    if _SECRET_IN_PUSH.search(stderr):
        return PantheonError(
            f"{url} rejected the push, as it found a secret: {_quote(stderr, login)}\nMask it with `pantheon redact`."
        )
    if _DECLINED_PUSH.search(stderr):
        return PantheonError(f"{url} rejected the push: {_quote(stderr, login)}\nCheck its rules and its quota.")
    return None


def _explain_refused_login(stderr: str, login: Login) -> PantheonError | None:
    host = login.address.host
    if _BAD_LOGIN.search(stderr):
        return LoginError(_describe_bad_login(login))
    if _BAD_SSH_KEY.search(stderr):
        return PantheonError(f"{host} refused your ssh keys.\nAdd a key to your account there, and to ssh-agent.")
    if _UNKNOWN_HOST_KEY.search(stderr):
        return PantheonError(f"ssh does not know the host key of {host}.\nConnect once with ssh, and check the key.")
    if _FORBIDDEN.search(stderr):
        return LoginError(
            f"{login.address.text} denied access (403): this login may not write there, or its token has expired.\n"
            "Give the login read and write access to the repository's contents."
        )
    return None


def _explain_connection_failure(stderr: str, login: Login) -> PantheonError | None:
    url = login.address.text
    if _RATE_LIMITED.search(stderr):
        return UnreachableError(f"{url} is limiting requests. Pantheon tries again later.")
    if _MOVED.search(stderr):
        return PantheonError(f"{url} has moved. Connect again with its new address.")
    if _NOT_FOUND.search(stderr):
        return RepositoryNotFoundError(
            f"There is no repository at {url}, or this login cannot see it.\nCheck the address."
        )
    if _BAD_CERTIFICATE.search(stderr):
        return PantheonError(f"The certificate of {login.address.host} is not trusted: {_quote(stderr, login)}")
    if match := _OFFLINE.search(stderr):
        message = f"{url} cannot be reached ({match[0].lower()}). Nothing is lost meanwhile."
        if _LIKE_RCLONE_REMOTE.match(url):
            message += f"\nFor an rclone remote, write rclone:{url}"
        return UnreachableError(message)
    return None


def _describe_bad_login(login: Login) -> str:
    url = login.address.text
    match login.source:
        case "git":
            return f"{url} asks for a login, and git has none that it accepts.\nConnect with a token."
        case "token":
            remedy = "Connect again with a new one."
        case "gh":
            remedy = "Run `gh auth login`."
        case variable:
            remedy = f"Set {variable} to a new one."
    return f"{url} refused the token: it is wrong or has expired.\n{remedy}"


def _quote(stderr: str, login: Login) -> str:
    """Return the remote's own message if there is one, or else git's, as a single masked line.

    The text comes from someone else, and may repeat the token.
    """
    lines = [line for line in stderr.splitlines() if not line.startswith(_BOILERPLATE_PREFIXES)]
    remote_lines = [line.removeprefix("remote:") for line in lines if line.startswith("remote:")]
    text = " ".join(remote_lines or lines)
    if login.token:
        text = text.replace(login.token, "…")
    return one_line(Masker().mask(text), _MAX_QUOTED_BYTES)
