"""The playground's files. They hold no data: the page asks the API like any other client."""

from functools import cache
from importlib.resources import files

from engrain.server.http.messages import HttpRequest, HttpResponse, Refusal
from engrain.server.service import Service

_POLICY = (
    b"default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
    b"img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = (
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-cache"),
)


async def handle_page(service: Service, request: HttpRequest) -> HttpResponse:
    return HttpResponse(_html(), 200, b"text/html; charset=utf-8", _HEADERS)


async def handle_script(service: Service, request: HttpRequest) -> HttpResponse:
    if request.name not in _scripts():
        raise Refusal(404, "There is no such script.")
    return HttpResponse(_scripts()[request.name], 200, b"text/javascript; charset=utf-8", _HEADERS)


@cache
def _html() -> bytes:
    from engrain.support.output.page import render_page  # Jinja would slow every start.

    return render_page("engrain.server", "playground.html").encode()


@cache
def _scripts() -> dict[str, bytes]:
    folder = files("engrain.server") / "pages"
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.name.endswith(".js")}
