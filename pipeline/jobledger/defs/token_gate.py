"""Keeps a node's other users out of a web application, with a token as Jupyter has."""

import hmac

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class TokenGate:
    """The token comes once in the address and then as a cookie, or always as `Authorization: token ...`."""

    def __init__(self, app: ASGIApp, token: str, cookie_name: str) -> None:
        self._app, self._token, self._cookie_name = app, token, cookie_name

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        if scope.get("method") == "GET" and self._fits(request.query_params.get("token")):
            redirect = RedirectResponse(request.url.remove_query_params("token"), 303)
            redirect.set_cookie(self._cookie_name, self._token, httponly=True, samesite="lax")
            return await redirect(scope, receive, send)
        # A browser sends the cookie from a page on any other port of this host too.
        is_own_page = (
            request.headers.get("origin", f"//{request.url.netloc}").partition("//")[2] == request.url.netloc
        )
        has_cookie = is_own_page and self._fits(request.cookies.get(self._cookie_name))
        if has_cookie or self._fits(request.headers.get("authorization", "").partition(" ")[2]):
            return await self._app(scope, receive, send)
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})
        return await PlainTextResponse("Open the address that `jobledger ui` printed, with its token.", 403)(
            scope, receive, send
        )

    def _fits(self, token: str | None) -> bool:
        return hmac.compare_digest((token or "").encode(), self._token.encode())
