"""Serves the eyes that `gazepipe label` proposed, and saves their corrected masks."""

import asyncio
from collections.abc import Coroutine
from pathlib import Path

import cv2
import numpy as np
from aiohttp import web

from ...formats.digests import digest_of
from ...formats.labels import check_labels
from ...operators.geometry import Array
from ...pipeline import InputError
from ...pipeline.files import replacing

SHADES = np.array([0, 128, 255], np.uint8)  # background, sclera and iris, so that a picture editor shows them


class Masks:
    """On the wire, a mask is one byte for each pixel: its class. A save must name the version that it changes."""

    def __init__(self, folder: Path) -> None:
        check_labels(folder)
        self._pictures = [path for path in sorted(folder.glob("[!.]*.jpg")) if path.with_suffix(".png").is_file()]
        if not self._pictures:
            raise InputError(f"{folder} holds no eyes to correct. Propose some first, by adding --input SOURCE.")

    def mount(self, site: web.Application, root: str) -> Coroutine[None, None, object]:
        eye = rf"{root}eyes/{{number:\d{{1,9}}}}"
        site.router.add_get(f"{root}eyes", self._names)
        site.add_routes([web.get(f"{eye}/picture", self._picture), web.get(eye, self._mask), web.put(eye, self._save)])
        return asyncio.Event().wait()

    async def _names(self, _: web.Request) -> web.Response:
        return web.json_response([path.stem for path in self._pictures])

    async def _picture(self, request: web.Request) -> web.Response:
        return web.Response(body=_bytes_of(self._path(request)), content_type="image/jpeg")

    async def _mask(self, request: web.Request) -> web.Response:
        _read(path := self._path(request))  # so that the page hears why the picture will not show
        mask = _read(path := path.with_suffix(".png"))
        classes = np.digitize(mask, [64, 192]) if mask.max() > len(SHADES) else mask  # as training reads them
        return web.Response(body=classes.astype(np.uint8).tobytes(), headers={"ETag": _version(path)})

    async def _save(self, request: web.Request) -> web.Response:
        path, classes = self._path(request), np.frombuffer(await request.read(), np.uint8)
        shape = _read(path).shape
        if classes.size != np.prod(shape) or classes.max() >= len(SHADES):
            raise web.HTTPBadRequest(text="A mask has one byte, from 0 to 2, for each pixel of its picture.")
        path = path.with_suffix(".png")
        if request.headers.get("If-Match") != _version(path):
            raise web.HTTPConflict(text=f"Another tab or program has changed {path.name}, so it is left alone.")
        try:
            with replacing(path) as draft:
                draft.write_bytes(cv2.imencode(".png", SHADES[classes].reshape(shape))[1].tobytes())
        except (InputError, OSError) as error:
            raise web.HTTPInsufficientStorage(text=f"The mask was not saved. {error}") from error
        return web.Response(status=204, headers={"ETag": _version(path)})

    def _path(self, request: web.Request) -> Path:
        if (number := int(request.match_info["number"])) >= len(self._pictures):
            raise web.HTTPNotFound
        return self._pictures[number]


def _version(path: Path) -> str:
    return f'"{digest_of(path)}"'


def _bytes_of(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise web.HTTPGone(text=f"{path.name} has been deleted. Go on to the next eye.") from None


def _read(path: Path) -> Array:
    data = np.frombuffer(_bytes_of(path), np.uint8)
    if (image := cv2.imdecode(data, cv2.IMREAD_GRAYSCALE) if data.size else None) is None:
        raise web.HTTPUnprocessableEntity(text=f"{path.name} is not a picture that can be decoded.")
    return image
