"""Calls a model through its maker's SDK. Only what the user set up here is used, never the SDKs' own variables."""

import contextlib
import importlib
import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from pantheon_desktop.core import credentials
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.extras import require_extra
from pantheon_desktop.core.settings import ProviderSettings, Settings
from pantheon_desktop.core.text import one_line
from pantheon_desktop.masking import Masker

_RETRIES = 2
_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent", "anthropic-version"}
_LONGEST_ANSWER = 8192


class Message(NamedTuple):
    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True)
class Model:
    name: str
    """The provider's."""
    provider: ProviderSettings
    model: str
    seconds: int

    @property
    def label(self) -> str:
        return f"{self.name}/{self.model}"

    @property
    def room(self) -> int:
        """The bytes that a request may have, at three a token. The rest of the window is for the answer."""
        return int(self.provider.window * (0.6 if self.provider.window < 300_000 else 0.8)) * 3

    def ask(self, system: str, messages: Sequence[Message]) -> str:
        key = self._key()
        require_sdk(self.provider)
        sdk: Any = importlib.import_module(self.provider.kind)  # Each takes a second to import.
        options = {"api_key": key, "base_url": self.provider.url, "timeout": self.seconds, "max_retries": _RETRIES}
        options["http_client"] = sdk.DefaultHttpxClient(
            follow_redirects=False, event_hooks={"request": [partial(self._own_headers, key)]}
        )
        turns = [{"role": role, "content": text} for role, text in messages]
        try:
            text = (self._anthropic if self.provider.kind == "anthropic" else self._openai)(sdk, options, system, turns)
        except sdk.APITimeoutError:
            raise PantheonError(
                f"{self.label} did not answer within {self.seconds} seconds, {_RETRIES + 1} times."
            ) from None
        except sdk.APIConnectionError:
            raise PantheonError(f"{self.name} cannot be reached at {self.provider.url}.") from None
        except sdk.APIStatusError as error:
            raise PantheonError(self._explain(error.status_code, error.body, key)) from None
        except (sdk.APIError, AttributeError, LookupError, TypeError, ValueError):
            raise PantheonError(f"{self.provider.url} did not answer as {self.provider.kind}'s API does.") from None
        if not text.strip():
            raise PantheonError(f"{self.label} gave an empty answer.")
        return text.strip().encode(errors="replace").decode()

    def _own_headers(self, key: str, request: Any) -> None:
        """An SDK adds headers from its variables, which can hold another service's credentials."""
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        is_anthropic = self.provider.kind == "anthropic"
        request.headers.update({"x-api-key": key} if is_anthropic else {"authorization": f"Bearer {key}"})

    def _openai(self, sdk: Any, options: dict[str, Any], system: str, turns: list[dict[str, str]]) -> str:
        with sdk.OpenAI(**options) as client:
            reply = client.chat.completions.create(
                model=self.model, messages=[{"role": "system", "content": system}, *turns]
            )
        return str(reply.choices[0].message.content or "")

    def _anthropic(self, sdk: Any, options: dict[str, Any], system: str, turns: list[dict[str, str]]) -> str:
        most = min(_LONGEST_ANSWER, self.provider.window // 3)
        with sdk.Anthropic(**options) as client:
            reply = client.messages.create(model=self.model, max_tokens=most, system=system, messages=turns)
        return "".join(block.text for block in reply.content if block.type == "text")

    def _key(self) -> str:
        key = None
        with contextlib.suppress(credentials.KeyringError) if is_local(self.provider.url) else contextlib.nullcontext():
            key = credentials.load_secret(key_name(self.provider.url), variable_for(self.name))
        if not (key or is_local(self.provider.url)):
            raise PantheonError(f"There is no key for {self.name}.\n{self._how_to_give_a_key}")
        return check_key(key or "none", self.provider.url if key else "")

    @property
    def _how_to_give_a_key(self) -> str:
        return f"Give one to `pantheon providers add {self.name} --key`, or set {variable_for(self.name)}."

    def _explain(self, status: int, body: Any, key: str) -> str:
        if status in (401, 403):
            return f"{self.name} refused the key ({status}).\n{self._how_to_give_a_key}"
        detail = body.get("error", body) if isinstance(body, dict) else body
        said = str(detail.get("message", "") if isinstance(detail, dict) else detail or "")
        cause = {404: f"has no model {self.model!r} at that address", 429: "is over its rate limit or out of credit"}
        said = one_line(Masker().mask(said.replace(key, "…")), 300)
        return f"{self.name} {cause.get(status, 'failed')} ({status}): {said}"


def require_sdk(provider: ProviderSettings) -> None:
    """Raise PantheonError if the library that calls a provider is not installed."""
    require_extra("models", "Asking a model", provider.kind)


def choose(settings: Settings, wanted: str | None) -> Model:
    """`wanted` is a provider, its model, or PROVIDER/MODEL. None is the first that was set up."""
    if not settings.providers:
        raise PantheonError(
            "No model is set up, so nothing was sent.\nThe user can add one with `pantheon providers add`."
        )
    name, _, model = (wanted or next(iter(settings.providers))).partition("/")
    if name not in settings.providers:
        name, model = next((n for n, one in settings.providers.items() if one.model == wanted), ""), ""
    if not (provider := settings.providers.get(name)) or model not in ("", provider.model, *provider.also):
        known = ", ".join(settings.models)
        raise PantheonError(f"{(wanted or '')[:80]!r} is not set up, so nothing was sent. These are: {known}.")
    return Model(name, provider, model or provider.model, settings.threads.wait_seconds)


def check_key(key: str, url: str) -> str:
    if not re.fullmatch(r"[!-~]+", key):
        raise PantheonError("A key has no spaces or special characters. Copy it again.")
    if url.startswith("http://") and not is_local(url):
        raise PantheonError("Over http, anyone on the way could read the key. Use the https address.")
    return key


def is_local(url: str) -> bool:
    """On this machine or its own network, where a server often needs no key."""
    host = urlsplit(url).hostname or ""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_private
    return "." not in host or host.endswith(".local")


def key_name(url: str) -> str:
    """A key belongs to one address, so that changing the setting never sends it to another."""
    return f"provider {url.rstrip('/')}"


def variable_for(name: str) -> str:
    return f"PANTHEON_KEY_{name.upper().replace('-', '_')}"
