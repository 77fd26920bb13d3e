"""A server that speaks OpenAI's protocol. They all differ, so a made-up text first shows what this one accepts."""

import ipaddress
import json
import os
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from tutelage.chat.prompt import Prompt, Reply
from tutelage.errors import InputError, quote

try:
    import openai
except ImportError:
    raise InputError("Asking a language model needs the openai package. Run: pip install openai") from None

KEY_VARIABLE = "OPENAI_API_KEY"
RETRIES = 8  # The client waits as long as a server asks, or else for about 40 seconds in all.
_REPLY_SECONDS = 300
_SHORT_REPLY, _LONG_REPLY = 200, 8000  # Tokens. A model that reasons first needs the latter.
_REJECTED = (400, 422, 501)


class RequestError(InputError):
    """One request has failed. The next may succeed."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class ChatServer:
    def __init__(self, url: str, model: str) -> None:
        self.url, self.model = _checked(url), model
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a character that no key has. Set it again.")
        # Texts go to the address that was named: not where it redirects, nor through a proxy to this machine.
        http = openai.DefaultHttpxClient(
            follow_redirects=False, trust_env=not self.is_local, event_hooks={"response": [_give_up_on_quota]}
        )
        self._client = openai.OpenAI(
            base_url=self.url,
            api_key=self._key or "none",
            timeout=_REPLY_SECONDS,
            max_retries=RETRIES,
            http_client=http,
        )
        self._options: dict[str, dict[str, Any]] = {}  # By prompt, those that the server has accepted.

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        with suppress(ValueError):
            return ipaddress.ip_address(host).is_loopback
        return host == "localhost"

    @property
    def has_key(self) -> bool:
        return bool(self._key)

    def probe(self, prompt: Prompt, made_up: str) -> None:
        """Leave out options until the server replies."""
        schema = {"name": "answer", "strict": True, "schema": prompt.schema}
        options = self._options[prompt.digest] = {
            "logprobs": True,
            "response_format": {"type": "json_schema", "json_schema": schema},
            "temperature": 0,
            "max_tokens": _SHORT_REPLY,
        }
        while True:
            try:
                if self.ask(prompt, made_up).cut_short and "max_tokens" in options:
                    options["max_tokens"] = _LONG_REPLY
                return
            except RequestError as error:
                if error.status not in _REJECTED or not options:
                    raise
                del options[next((name for name in options if name in str(error)), next(iter(options)))]

    def ask(self, prompt: Prompt, text: str) -> Reply:
        """After `probe`. Any error but a `RequestError` would befall the next request too."""
        request: Any = {"model": self.model, "messages": prompt.messages(text), **self._options[prompt.digest]}
        try:
            body = self._client.chat.completions.with_raw_response.create(**request).text
        except openai.APIConnectionError as error:
            cause = self._without_key(str(error.__cause__ or error))
            raise InputError(f"No reply from {self.url} ({cause}). Check --url, and that the server runs.") from None
        except openai.APIStatusError as error:
            raise self._explained(error) from None
        try:
            return _reply(json.loads(body)["choices"][0])
        except (ValueError, LookupError, TypeError, AttributeError):
            sample = quote(self._without_key(body), 100)
            raise RequestError(f"{self.url} replied {sample}, which is no chat completion. Check --url.", 200) from None

    def close(self) -> None:
        self._client.close()

    def _explained(self, error: openai.APIStatusError) -> InputError:
        detail = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        status = error.status_code
        said = f"{self.url} replied {status}, {quote(self._without_key(str(detail or '')), 300)}."
        if status in (401, 403):
            return InputError(f"{said} Put a key that it accepts in the environment variable {KEY_VARIABLE}.")
        if status == 402 or _is_out_of_quota(error.response):
            return InputError(f"{said} Add credit to the account.")
        if status == 429:
            return InputError(f"{said} Waiting did not help. Try again later, or with fewer --workers.")
        if status in (404, 405) or status < 400:
            return InputError(f"{said} Check --model, and --url, which usually ends in /v1.")
        return RequestError(f"{said} Check --model, and the server's log.", status)

    def _without_key(self, message: str) -> str:
        return message.replace(self._key, "[key]") if self._key else message


def _checked(url: str) -> str:
    if "@" in url or "?" in url:
        raise InputError(f"Give --url without a password or a query, and put the key in {KEY_VARIABLE}.")
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return url.strip().rstrip("/").removesuffix("/chat/completions")
    raise InputError(f"{quote(url)} is not a server's address. Write --url as in http://localhost:11434/v1.")


def _reply(choice: dict[str, Any]) -> Reply:
    tokens = []
    with suppress(LookupError, TypeError, ValueError):  # Some servers send null in place of these.
        tokens = [(str(token["token"]), float(token["logprob"])) for token in choice["logprobs"]["content"]]
    content = choice["message"].get("content")
    return Reply(content if isinstance(content, str) else "", tokens, choice.get("finish_reason") == "length")


def _is_out_of_quota(response: Any) -> bool:
    return response.status_code == 429 and b"insufficient_quota" in response.read()


def _give_up_on_quota(response: Any) -> None:
    """It looks like a rate limit, but does not pass by waiting."""
    if _is_out_of_quota(response):
        response.headers["x-should-retry"] = "false"
