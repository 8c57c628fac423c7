"""Finds the login for a git remote. A token is passed in git's environment, and is sent only to its own address."""

import base64
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field

from pantheon_desktop.core import credentials, processes
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import DEFAULT_VAULT, VaultSettings
from pantheon_desktop.storage.sync.address import RemoteAddress
from pantheon_desktop.storage.vault.git import Git, GitError

_TOKEN_VARIABLE = "PANTHEON_VAULT_TOKEN"
_DEFAULT_TOKEN_USER = "x-access-token"
_HELPER_TIMEOUT_SECONDS = 30


class LoginError(PantheonError):
    """The remote wants a login, and there is none that it accepts."""


@dataclass(frozen=True)
class Login:
    """A remote's address, with the credentials to use there. A token that is not safe to send is refused."""

    address: RemoteAddress
    source: str = "git"
    """Where the credentials come from.

    This is `git` for whatever git would use by itself, `token` for a token that the user gave, `gh` for the login of
    GitHub's command-line tool, or else the name of the environment variable that holds the token.
    """
    user: str = ""
    token: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if not self.token:
            return
        if not self.token.isascii() or not self.token.isprintable() or " " in self.token:
            raise LoginError("A token has no spaces or special characters. Copy it again.")
        if self.address.text.startswith("http://") and not self.address.is_loopback:
            raise PantheonError("Over http, anyone on the way could read the token. Use the https address.")

    def git_config(self) -> list[tuple[str, str]]:
        """Return the settings, as names and values, that make git use this login."""
        if not self.address.is_http:
            return []
        if not self.token:
            return [("credential.username", self.user)] if self.user else []

        user = self.user or _DEFAULT_TOKEN_USER
        encoded = base64.b64encode(f"{user}:{self.token}".encode()).decode()
        header_setting = f"http.{self.address.text}.extraHeader"
        return [
            ("credential.helper", ""),  # The user's own helper may be `store`, which writes a plain file.
            ("http.followRedirects", "false"),
            (header_setting, ""),  # An empty value clears the headers that are already configured.
            (header_setting, f"Authorization: Basic {encoded}"),
        ]


def token_variable(vault: str) -> str:
    """Return the name of the environment variable that may hold a vault's token."""
    if vault == DEFAULT_VAULT:
        return _TOKEN_VARIABLE
    return f"{_TOKEN_VARIABLE}_{vault.upper().replace('-', '_')}"


def keyring_entry(address: RemoteAddress) -> str:
    """Return the name of a token's entry in the keyring.

    The entry is named after the address, so that changing a vault's remote never sends the token to another.
    """
    return f"vault {address.text}"


def saved_login(vault: str, connection: VaultSettings, address: RemoteAddress) -> Login:
    """Return the login of a connected vault. A token in the environment overrides the source that was saved."""
    if not address.is_http:
        return Login(address)

    variable = token_variable(vault)
    if token := _token_from_environment(variable):
        return Login(address, variable, connection.user, token)
    if connection.login == "git":
        return Login(address, "git", connection.user)
    if connection.login == "gh":
        if token := _token_from_gh(address.host):
            return Login(address, "gh", connection.user, token)
        raise LoginError(f"gh is not logged in to {address.host}.\nRun `gh auth login`, or connect with a token.")
    if saved_token := credentials.load_secret(keyring_entry(address), variable):
        return Login(address, "token", connection.user, saved_token)
    raise LoginError(f"The keyring has no token for {address.text}.\nConnect again with a token, or set {variable}.")


def candidate_logins(
    vault: str, address: RemoteAddress, user: str, given_token: str, git: Git, *, needs_token: bool
) -> Iterator[Login]:
    """Yield the logins to try when connecting, in order.

    A given token, or else a token in the environment, is the only candidate. Otherwise git's own login comes before
    gh's. With `needs_token`, only logins whose token can be read are yielded, as a host's API takes nothing else.
    """
    if given_token:
        yield Login(address, "token", user, given_token)
        return

    can_use_token = address.is_http or needs_token
    variable = token_variable(vault)
    if can_use_token and (token := _token_from_environment(variable)):
        yield Login(address, variable, user, token)
        return

    if not needs_token:
        yield Login(address, "git", user)
    elif token := _token_from_git(address, git):
        yield Login(address, "git", user, token)
    if can_use_token and (token := _token_from_gh(address.host)):
        yield Login(address, "gh", user, token)


def _token_from_environment(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _token_from_git(address: RemoteAddress, git: Git) -> str:
    """Return the password that git's credential helpers have for an address, or an empty string."""
    request = f"url={address.http_url}\n\n"
    try:
        answer = git.run_online("credential", "fill", config=(), timeout=_HELPER_TIMEOUT_SECONDS, stdin=request)
    except GitError:
        return ""

    for line in answer.splitlines():
        key, _, value = line.partition("=")
        if key == "password":
            return value
    return ""


def _token_from_gh(host: str) -> str:
    """Return the token that gh has for a host, or an empty string."""
    program = shutil.which("gh")
    if not program:
        return ""
    result = processes.run([program, "auth", "token", "--hostname", host], timeout=_HELPER_TIMEOUT_SECONDS)
    return "" if result.returncode else result.stdout.decode().strip()
