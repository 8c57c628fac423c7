"""Calls a model through its provider's SDK.

Only what the user set up in Pantheon is used. The SDKs' own environment variables never are.
"""

import importlib
import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from pantheon_desktop.core import credentials
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.extras import require_extra
from pantheon_desktop.core.settings import ProviderSettings, Settings
from pantheon_desktop.core.text import one_line, replace_surrogates
from pantheon_desktop.masking import Masker

REQUEST_BYTES_PER_TOKEN = 3
"""A low estimate, so that a request does not overflow the window."""

_LARGE_WINDOW_TOKENS = 300_000
# The share of a window that a request may fill. The rest is for the answer.
_REQUEST_SHARE = 0.6
_REQUEST_SHARE_OF_LARGE_WINDOW = 0.8

_MAX_ANSWER_TOKENS = 8192
_MAX_RETRIES = 2
_MAX_ERROR_CHARACTERS = 300
_MAX_QUOTED_NAME_CHARACTERS = 80
_PLACEHOLDER_KEY = "none"
"""The key for a local server that needs none, since the SDKs insist on a key."""
_PRINTABLE_ASCII = re.compile(r"[!-~]+")
_ALLOWED_HEADERS = {
    "accept",
    "accept-encoding",
    "anthropic-version",
    "content-length",
    "content-type",
    "host",
    "user-agent",
}


class Message(NamedTuple):
    """One message of a request to a model."""

    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True)
class Model:
    """A model at a provider that the user has set up."""

    provider_name: str
    provider: ProviderSettings
    name: str
    timeout_seconds: int

    @property
    def label(self) -> str:
        """Return the model's full name, as PROVIDER/MODEL."""
        return f"{self.provider_name}/{self.name}"

    @property
    def max_request_bytes(self) -> int:
        """Return the size of the largest request that leaves room in the window for the answer."""
        window = self.provider.window
        share = _REQUEST_SHARE if window < _LARGE_WINDOW_TOKENS else _REQUEST_SHARE_OF_LARGE_WINDOW
        return int(window * share) * REQUEST_BYTES_PER_TOKEN

    def ask(self, system_prompt: str, messages: Sequence[Message]) -> str:
        """Send messages to the model, and return its answer. Raises PantheonError with the cause of any failure."""
        key = self._load_key()
        require_sdk(self.provider)
        sdk: Any = importlib.import_module(self.provider.kind)  # Each SDK takes a second to import.
        options = self._client_options(sdk, key)
        turns = [{"role": role, "content": text} for role, text in messages]
        call = self._call_anthropic if self.provider.kind == "anthropic" else self._call_openai

        try:
            answer = call(sdk, options, system_prompt, turns).strip()
        except sdk.APITimeoutError:
            raise PantheonError(
                f"{self.label} did not answer within {self.timeout_seconds} seconds, in {_MAX_RETRIES + 1} attempts."
            ) from None
        except sdk.APIConnectionError:
            raise PantheonError(f"{self.provider_name} cannot be reached at {self.provider.url}.") from None
        except sdk.APIStatusError as error:
            raise PantheonError(self._explain_status(error.status_code, error.body, key)) from None
        except (sdk.APIError, AttributeError, LookupError, TypeError, ValueError):
            raise PantheonError(f"{self.provider.url} did not answer as {self.provider.kind}'s API does.") from None

        if not answer:
            raise PantheonError(f"{self.label} gave an empty answer.")
        return replace_surrogates(answer)  # JSON can carry lone surrogates, which cannot be stored.

    def _client_options(self, sdk: Any, key: str) -> dict[str, Any]:
        """Return the arguments of the SDK's client, which are the same in both SDKs."""
        http_client = sdk.DefaultHttpxClient(
            follow_redirects=False, event_hooks={"request": [partial(self._restrict_headers, key)]}
        )
        return {
            "api_key": key,
            "base_url": self.provider.url,
            "timeout": self.timeout_seconds,
            "max_retries": _MAX_RETRIES,
            "http_client": http_client,
        }

    def _restrict_headers(self, key: str, request: Any) -> None:
        """Leave a request with only the allowed headers and this provider's key.

        An SDK adds headers from its environment variables, which can hold another service's credentials.
        """
        for name in set(request.headers) - _ALLOWED_HEADERS:
            del request.headers[name]
        if self.provider.kind == "anthropic":
            request.headers["x-api-key"] = key
        else:
            request.headers["authorization"] = f"Bearer {key}"

    def _call_openai(self, sdk: Any, options: dict[str, Any], system_prompt: str, turns: list[dict[str, str]]) -> str:
        messages = [{"role": "system", "content": system_prompt}, *turns]
        with sdk.OpenAI(**options) as client:
            reply = client.chat.completions.create(model=self.name, messages=messages)
        return str(reply.choices[0].message.content or "")

    def _call_anthropic(
        self, sdk: Any, options: dict[str, Any], system_prompt: str, turns: list[dict[str, str]]
    ) -> str:
        max_tokens = min(_MAX_ANSWER_TOKENS, self.provider.window // 3)
        with sdk.Anthropic(**options) as client:
            reply = client.messages.create(model=self.name, max_tokens=max_tokens, system=system_prompt, messages=turns)
        return "".join(block.text for block in reply.content if block.type == "text")

    def _load_key(self) -> str:
        """Return the provider's key. A local server works without a key, and without a keyring."""
        url = self.provider.url
        try:
            key = credentials.load_secret(keyring_entry(url), key_variable(self.provider_name))
        except credentials.KeyringError:
            if not _is_local(url):
                raise
            key = None

        if key:
            check_key(key, url)
            return key
        if _is_local(url):
            return _PLACEHOLDER_KEY
        raise PantheonError(f"There is no key for {self.provider_name}.\n{self._key_advice()}")

    def _key_advice(self) -> str:
        name = self.provider_name
        return f"Add a key with `pantheon providers add {name} --key`, or set {key_variable(name)}."

    def _explain_status(self, status: int, body: Any, key: str) -> str:
        """Return the message for an HTTP error. It quotes the provider, without the key or any other secret."""
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return f"{self.provider_name} refused the key ({status}).\n{self._key_advice()}"

        if status == HTTPStatus.NOT_FOUND:
            cause = f"has no model {self.name!r} at that address"
        elif status == HTTPStatus.TOO_MANY_REQUESTS:
            cause = "is over its rate limit or out of credit"
        else:
            cause = "failed"
        detail = Masker().mask(_error_text(body).replace(key, "…"))
        return f"{self.provider_name} {cause} ({status}): {one_line(detail, _MAX_ERROR_CHARACTERS)}"


def require_sdk(provider: ProviderSettings) -> None:
    """Raise PantheonError if the library that calls a provider is not installed."""
    require_extra("models", "Asking a model", provider.kind)


def choose_model(settings: Settings, wanted: str | None) -> Model:
    """Return the model that a name stands for, or raise PantheonError if the user has not set it up.

    `wanted` is a provider, a provider's default model, or PROVIDER/MODEL. None stands for the first provider.
    """
    if not settings.providers:
        raise PantheonError(
            "No model is set up, so nothing was sent.\nThe user can add one with `pantheon providers add`."
        )
    wanted = wanted or next(iter(settings.providers))
    timeout_seconds = settings.threads.wait_seconds

    provider_name, _, model_name = wanted.partition("/")
    if provider_name in settings.providers:
        provider = settings.providers[provider_name]
        if not model_name or has_model(provider, model_name):
            return Model(provider_name, provider, model_name or provider.model, timeout_seconds)
    else:
        for provider_name, provider in settings.providers.items():
            if provider.model == wanted:
                return Model(provider_name, provider, provider.model, timeout_seconds)

    raise PantheonError(
        f"{wanted[:_MAX_QUOTED_NAME_CHARACTERS]!r} is not set up, so nothing was sent. "
        f"These models are: {', '.join(settings.models)}."
    )


def has_model(provider: ProviderSettings, model_name: str) -> bool:
    """Return whether the user has set up a model of this name at a provider."""
    return model_name == provider.model or model_name in provider.also


def check_key(key: str, url: str) -> None:
    """Raise PantheonError if a key is malformed, or could be read on its way to the address."""
    if not _PRINTABLE_ASCII.fullmatch(key):
        raise PantheonError("A key has no spaces or special characters. Copy the key again.")
    if url.startswith("http://") and not _is_local(url):
        raise PantheonError("Over http, anyone on the way could read the key. Use the https address.")


def keyring_entry(url: str) -> str:
    """Return the name of the keyring entry that holds an address's key.

    A key belongs to one address, so that a change of the setting never sends the key to another address.
    """
    return f"provider {url.rstrip('/')}"


def key_variable(provider_name: str) -> str:
    """Return the name of the environment variable that can hold a provider's key."""
    return f"PANTHEON_KEY_{provider_name.upper().replace('-', '_')}"


def _is_local(url: str) -> bool:
    """Return whether an address is on this machine or its private network, where a server often needs no key."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith(".local")


def _error_text(body: Any) -> str:
    """Return the message in an error's body, which is a text or an object, alone or under the key `error`."""
    if isinstance(body, dict):
        body = body.get("error", body)
    if isinstance(body, dict):
        return str(body.get("message", ""))
    return str(body or "")
