"""The protocol's lines. They look like XML, but its clients neither write nor read them with an XML library."""

import html
import re
from collections.abc import Mapping
from typing import NamedTuple

from ...markers.marker import as_text

REQUEST = re.compile(r'<(GET|SET)\s+ID="(\w{1,64})"(.*)/>', re.ASCII | re.DOTALL)
ATTRIBUTE = re.compile(r'\s([A-Z]\w{0,31})="([^"]*)"', re.ASCII)
# PyGaze and PsychoPy put a marker between the quotes as it is, with any quotes of its own.
FREE_TEXT = re.compile(r'VALUE="(.*?)"(?: {1,8}DUR="(\d{1,9})")?', re.ASCII | re.DOTALL)
REFERENCE = re.compile(r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
UNSAFE = re.compile(r"[^\w.,:+-]", re.ASCII)  # PsychoPy splits a line at each space and "="


class Request(NamedTuple):
    verb: str
    id: str
    values: dict[str, str]


def read_request(line: bytes) -> Request | None:
    if not (request := REQUEST.fullmatch(line.decode(errors="replace").strip())):
        return None
    verb, name, rest = request.groups()
    if name == "USER_DATA" and (text := FREE_TEXT.fullmatch(rest.strip())):
        values = {"VALUE": text[1]} | ({"DUR": text[2]} if text[2] else {})
    else:
        values = {key: value for key, value in ATTRIBUTE.findall(rest) if key != "ID"}
    return Request(verb, name, {key: _unescape(value) for key, value in values.items()})


def attributes(values: Mapping[str, object]) -> str:
    return "".join(f'{key}="{_escape(value)}" ' for key, value in values.items())


def element(tag: str, name: str, values: Mapping[str, object] = {}) -> bytes:
    return f"<{tag} {attributes({'ID': name, **values})}/>\r\n".encode()


def _unescape(text: str) -> str:
    return REFERENCE.sub(lambda reference: html.unescape(reference[0]), text)


def _escape(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.5f}"
    if isinstance(value, int):
        return f"{value:d}"
    return UNSAFE.sub(lambda character: f"&#{ord(character[0])};", as_text(value))
