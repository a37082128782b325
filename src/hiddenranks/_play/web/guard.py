"""What stands between the page's server and every other page in the same browser."""

from typing import NamedTuple

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 1 << 17
_OWN_NAMES = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _Refusal(NamedTuple):
    status: int
    message: str


_TOO_LARGE = _Refusal(413, f"a request is at most {MOST_BYTES // 1024} KB")


class Guard:
    """ASGI middleware that lets through only small requests from the server's own page.

    It reads the whole body, and leaves it in the scope as "hiddenranks.body".
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        self._hosts = {f"{name}:{port}" for name in _OWN_NAMES}
        if port == 80:  # A browser leaves the default port out.
            self._hosts.update(_OWN_NAMES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        body = bytearray()
        while not refusal:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body += message.get("body", b"")
            if len(body) > MOST_BYTES:
                refusal = _TOO_LARGE
            elif not message.get("more_body"):
                break
        if refusal:
            response = JSONResponse({"error": refusal.message}, refusal.status)
            await response(scope, receive, sending)
        else:
            await self._app({**scope, "hiddenranks.body": bytes(body)}, receive, sending)

    def _refusal(self, scope: Scope) -> _Refusal | None:
        headers = Headers(scope=scope)
        hosts = [each.lower() for each in headers.getlist("host")]
        if len(hosts) != 1 or hosts[0] not in self._hosts:  # A name rebound to this machine.
            return _Refusal(403, "this server answers only as 127.0.0.1 or localhost")
        foreign = any(each.lower() != f"http://{hosts[0]}" for each in headers.getlist("origin"))
        from_afar = headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
        if foreign or (from_afar and scope["path"] != "/"):
            return _Refusal(403, "this server answers only its own page")
        length = headers.get("content-length", "0")
        if not length.isdecimal() or len(length) > 9 or int(length) > MOST_BYTES:
            return _TOO_LARGE
        media_type = headers.get("content-type", "").split(";")[0]
        if scope["method"] == "POST" and "application/json" not in media_type:
            return _Refusal(415, "send JSON, as application/json")
        return None
