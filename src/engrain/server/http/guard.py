"""Who may ask: callers with the token, and never another site's page in the user's browser."""

from functools import lru_cache
from hmac import compare_digest
from urllib.parse import urlsplit

from engrain.server.http.messages import Refusal
from engrain.server.settings import is_loopback


def check_token(headers: dict[bytes, bytes], token: str) -> None:
    scheme, _, offered = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() != b"bearer" or not compare_digest(offered.strip(), token.encode()):
        detail = "This server needs its token, as `Authorization: Bearer TOKEN`."
        raise Refusal(401, detail, [(b"www-authenticate", b"Bearer")])


def check_host(headers: dict[bytes, bytes]) -> None:
    """Without a token, answer only under a local name.

    A site can point its own name at 127.0.0.1 (DNS rebinding), and is then its own origin.
    """
    if not _is_local(headers.get(b"host", b"localhost")):
        raise Refusal(403, "Without a token this server answers only as localhost: give it one.")


def check_origin(headers: dict[bytes, bytes]) -> None:
    """Refuse what a browser sends for another site. Other clients send neither header."""
    if site := headers.get(b"sec-fetch-site"):  # Holds behind a proxy that rewrites Host.
        foreign = site not in (b"same-origin", b"none")
    elif origin := headers.get(b"origin"):
        foreign = origin.partition(b"://")[2].lower() != headers.get(b"host", b"").lower()
    else:
        return
    if foreign:
        raise Refusal(403, "Pages from other origins may not call this server.")


@lru_cache(maxsize=16)
def _is_local(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit("//" + host.decode("ascii")).hostname or "")
    except ValueError:
        return False
