"""Keep other sites and other users of the machine away from the texts."""

import base64
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tutelage.errors import StorageError

# Any port, so that a forwarded one works. The name is what stops DNS rebinding.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.IGNORECASE)
_USE_THE_LINK = "Use the printed link. Behind a proxy, give `tutelage label` its address with --public-url."
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class TokenError(Exception):
    """For `Rules.identify` to say why a token is no longer valid. The details go into the reply."""

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(message)
        self.details = details


def error_response(status: int, message: str, **details: object) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"error": message, **details}, status, headers)


@dataclass(frozen=True)
class Rules:
    identify: Callable[[str], object | None]  # From a token to whoever it stands for.
    is_open: Callable[[str], bool]  # Paths that need no token.
    most_bytes: int
    token_help: str
    loopback: bool = True
    public_url: str | None = None  # Where a proxy offers this server.


def same_token(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(), token.encode())


class Guard:
    """Every path but the open ones needs a token, so a new route is protected from the start."""

    def __init__(self, app: ASGIApp, rules: Rules) -> None:
        self._app, self._rules = app, rules

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def receive_limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self._rules.most_bytes:
                raise HTTPException(
                    413, f"The request is larger than {self._rules.most_bytes / 1e6:.0f} MB. Send less at a time."
                )
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (await self._refusal(scope) or self._app)(scope, receive_limited, send_with_headers)

    async def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host, public = headers.get("host", "").lower(), urlsplit(self._rules.public_url or "")
        # A proxy passes on the public name with or without its port, or else gives this server's own.
        proxied = bool(public.netloc) and host in (public.netloc, public.hostname)
        if self._rules.loopback and not (proxied or _LOOPBACK.fullmatch(host)):
            return error_response(403, f"This server answers only as 127.0.0.1 or localhost. {_USE_THE_LINK}")
        origins = [f"http://{host}"] if self._rules.loopback else [f"http://{host}", f"https://{host}"]
        if public.netloc:
            origins = [f"{public.scheme}://{public.netloc}", *([] if proxied else origins)]
        if headers.get("origin", origins[0]).lower() not in origins:
            return error_response(403, f"Requests from other sites are refused. {_USE_THE_LINK}")
        if self._rules.is_open(scope["path"]):
            return None
        try:  # Looking a token up may wait for the database, which the event loop must not.
            caller = await run_in_threadpool(self._rules.identify, token) if (token := _token(headers)) else None
        except TokenError as error:
            return error_response(401, str(error), **error.details)
        except StorageError:  # Its message names a path, and this caller may be anyone.
            return error_response(503, "The project cannot be read just now. Try again, or tell its owner.")
        if caller is None:
            return error_response(401, f"The token is missing or wrong. {self._rules.token_help}")
        scope["caller"] = caller
        return None


def _token(headers: Headers) -> str | None:
    """Label Studio can only send a name and a password. The password is the token."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value.strip(), validate=True).decode().partition(":")[2]
    return value.strip() if scheme.lower() == "bearer" else None
