"""Items as the judges' page gets them: cards as JSON, and media by ranges of bytes."""

from typing import Any

from flask import Response, request
from markdown_it import MarkdownIt

from preflearn.study.media_store import StoredPart, stream
from preflearn.study.screen import Card
from preflearn.study.store import Store
from preflearn.support.text import printable

# HTML, links and pictures stay the text that was typed, so a text can neither run nor fetch.
_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
    .disable(["link", "autolink", "image", "reference"])
)
# A player asks for "the rest" of a file, and asks again when it has played what it got.
_MOST_OF_THE_REST = 2**21
# An SVG that is opened on its own would otherwise run its scripts as this site.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; sandbox"
# Browsers' own PDF viewers do not run in a sandbox.
_PDF_POLICY = "frame-ancestors 'none'"


def card_fields(card: Card, study: str) -> dict[str, Any]:
    media = [
        {"type": part.media_type, "url": f"media/{part.digest}/{part.number}?study={study}"}
        for part in card.media
    ]
    return {
        "name": card.name and printable(card.name),
        "prompt": card.prompt,
        "text": card.text,
        "html": _MARKDOWN.render(card.text) if card.markdown and card.text else None,
        "image": next((part["url"] for part in media if part["type"].startswith("image/")), None),
        "media": media,
        "long": card.is_long,
    }


def media_response(store: Store, part: StoredPart) -> Response:
    start, stop, status = 0, part.size, 200
    headers = {
        "Accept-Ranges": "bytes",
        "Cache-Control": "private, max-age=86400, immutable",
        "Content-Security-Policy": _PDF_POLICY if part.media_type == "application/pdf" else _POLICY,
        "ETag": f'"{part.digest}-{part.number}"',
    }
    if (asked := request.range) and asked.units == "bytes" and len(asked.ranges) == 1:
        [(first, end)] = asked.ranges
        if first >= part.size:
            return Response(status=416, headers={"Content-Range": f"bytes */{part.size}"})
        if first < 0:
            start = max(part.size + first, 0)
        else:
            start, stop = first, min(part.size, end or first + _MOST_OF_THE_REST)
        status, headers["Content-Range"] = 206, f"bytes {start}-{stop - 1}/{part.size}"
    headers["Content-Length"] = str(stop - start)
    return Response(stream(store, part, start, stop), status, headers, content_type=part.media_type)
