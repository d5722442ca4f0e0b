"""Who may use the console: only a browser on this computer that was given the printed address."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
RESULTS = "/results/"
NO_TOKEN = (
    "This address lacks the console's token. Double-click the study's launcher, or use the whole printed address."
)
FOREIGN = "The console answers only its own pages, at 127.0.0.1."
# A file in the results is someone's data, so it may run no script and send no form.
RESULTS_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Lets a request through to `app` only if it has the token, names this console and comes from no other site."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self.app = app
        self._token, self._cookie = secrets.token_urlsafe(24), f"n400lab-{port}"
        self._hosts = {f"{HOST}:{port}", f"localhost:{port}"}
        self.address = f"http://{HOST}:{port}/?token={self._token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, nonce = Request(scope), secrets.token_urlsafe(16)
        request.state.nonce = nonce
        by_address = self._is_token(request.query_params.get("token"))
        own_policy = f"script-src 'nonce-{nonce}'; connect-src 'self'; form-action 'self'"
        policy = "form-action 'none'" if scope["path"].startswith(RESULTS) else own_policy

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS | {"Content-Security-Policy": f"{RESULTS_POLICY}; {policy}"})
                if by_address:
                    headers.append("Set-Cookie", f"{self._cookie}={self._token}; Path=/; HttpOnly; SameSite=Strict")
            await send(message)

        if self._is_foreign(request):
            await PlainTextResponse(FOREIGN, 403)(scope, receive, send)
        elif not (by_address or self._is_token(request.cookies.get(self._cookie))):
            await PlainTextResponse(NO_TOKEN, 403)(scope, receive, send)
        else:
            await self.app(scope, receive, send_with_headers)

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(errors="replace"), self._token.encode())

    def _is_foreign(self, request: Request) -> bool:
        """A page on another port of this computer gets our cookie sent along, so the browser's word on it counts."""
        host, origin = request.headers.get("host"), request.headers.get("origin")
        from_neighbour = request.headers.get("sec-fetch-site") == "same-site"
        return host not in self._hosts or origin not in (None, f"http://{host}") or from_neighbour
