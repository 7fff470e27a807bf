"""Lets in only the page at the printed link, so that no other page, site or user can see the camera."""

import secrets
from collections.abc import Collection
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

PAGES = Path(__file__).with_name("pages")
# Windows takes these from its registry, where other programs often get them wrong.
CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
MAX_UPLOAD_BYTES = 4 * 1024 * 1024


def guarded_site(hosts: Collection[str], page: str) -> tuple[web.Application, str]:
    """An application that serves `page`, and the secret path that all its routes must start with.

    The secret is in the path because a browser sends a cookie to every port of a host.
    """
    token = secrets.token_urlsafe(18)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Checking Host stops a site that points its own name at this address.
        if (host := request.headers.get("Host")) not in hosts:
            raise web.HTTPForbidden(text="That is not this server's name. Open the link that gazepipe printed.")
        if request.headers.get("Origin") not in (None, f"{request.scheme}://{host}"):
            raise web.HTTPForbidden(text="Other sites may not use gazepipe's pages.")
        if not secrets.compare_digest(ascii(request.path.removeprefix("/").partition("/")[0]), ascii(token)):
            raise web.HTTPForbidden(text="This link is incomplete or old. Open the one that gazepipe printed last.")
        return await handler(request)

    async def stamp(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)

    async def file(request: web.Request) -> web.Response:
        if not (path := files.get(request.match_info.get("name", page))):
            raise web.HTTPNotFound
        return web.Response(body=path.read_bytes(), content_type=CONTENT_TYPES[path.suffix], charset="utf-8")

    files = {path.name: path for path in PAGES.iterdir() if path.suffix in CONTENT_TYPES}
    site = web.Application(middlewares=[guard], client_max_size=MAX_UPLOAD_BYTES)
    site.on_response_prepare.append(stamp)
    site.add_routes([web.get(f"/{token}/", file), web.get(rf"/{token}/{{name:\w+\.\w+}}", file)])
    return site, f"/{token}/"
