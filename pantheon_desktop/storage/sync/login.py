"""How a git remote learns who is asking. A token goes to its one address, by way of git's environment."""

import base64
import contextlib
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field

from pantheon_desktop.core import credentials, processes
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import DEFAULT_VAULT, VaultSettings
from pantheon_desktop.storage.sync.address import RemoteAddress
from pantheon_desktop.storage.vault.git import Git, GitError


class LoginError(PantheonError):
    """The remote wants a login, and there is none that it accepts."""


@dataclass(frozen=True)
class Login:
    address: RemoteAddress
    source: str = "git"
    """`git` for whatever git would use by itself; else where the token came from: `token`, `gh` or a variable."""
    user: str = ""
    token: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if self.token and not (self.token.isascii() and self.token.isprintable() and " " not in self.token):
            raise LoginError("A token has no spaces or special characters. Copy it again.")
        if self.token and self.address.text.startswith("http://") and not self.address.is_loopback:
            raise PantheonError("Over http, anyone on the way could read the token. Use the https address.")

    def git_config(self) -> list[tuple[str, str]]:
        if not self.address.is_http:
            return []
        if not self.token:
            return [("credential.username", self.user)] if self.user else []
        basic = base64.b64encode(f"{self.user or 'x-access-token'}:{self.token}".encode()).decode()
        header = f"http.{self.address.text}.extraHeader"
        return [
            ("credential.helper", ""),  # The user's own may be `store`, which is a plain file.
            ("http.followRedirects", "false"),
            (header, ""),
            (header, f"Authorization: Basic {basic}"),
        ]


def variable_for(vault: str) -> str:
    return "PANTHEON_VAULT_TOKEN" + ("" if vault == DEFAULT_VAULT else f"_{vault.upper().replace('-', '_')}")


def key_name(address: RemoteAddress) -> str:
    """A token belongs to one address, so that changing the setting never sends it to another."""
    return f"vault {address.text}"


def saved_login(vault: str, connection: VaultSettings, address: RemoteAddress) -> Login:
    variable = variable_for(vault)
    if not address.is_http:
        return Login(address)
    if token := os.environ.get(variable, "").strip():
        return Login(address, variable, connection.user, token)
    if connection.login == "git":
        return Login(address, "git", connection.user)
    if connection.login == "gh":
        if token := token_of_gh(address.host):
            return Login(address, "gh", connection.user, token)
        raise LoginError(f"gh is not logged in to {address.host}.\nRun `gh auth login`, or connect with a token.")
    if saved := credentials.load_secret(key_name(address), variable):
        return Login(address, "token", connection.user, saved)
    raise LoginError(f"The keyring has no token for {address.text}.\nConnect again with one, or set {variable}.")


def candidates(
    vault: str, address: RemoteAddress, user: str, token: str, git: Git, *, for_api: bool
) -> Iterator[Login]:
    """The logins to try when connecting. `for_api` wants only those whose token can be had."""
    variable = variable_for(vault)
    if token:
        yield Login(address, "token", user, token)
    elif (address.is_http or for_api) and (token := os.environ.get(variable, "").strip()):
        yield Login(address, variable, user, token)
    else:
        if not for_api:
            yield Login(address, "git", user)
        elif token := _token_of_git(address, git):
            yield Login(address, "git", user, token)
        if (address.is_http or for_api) and (token := token_of_gh(address.host)):
            yield Login(address, "gh", user, token)


def _token_of_git(address: RemoteAddress, git: Git) -> str:
    with contextlib.suppress(GitError):
        answer = git.online("credential", "fill", config=(), timeout=30, stdin=f"url={address.over_http}\n\n")
        return dict(line.partition("=")[::2] for line in answer.splitlines()).get("password", "")
    return ""


def token_of_gh(host: str) -> str:
    if not (program := shutil.which("gh")):
        return ""
    result = processes.run([program, "auth", "token", "--hostname", host], timeout=30)
    return "" if result.returncode else result.stdout.decode().strip()
