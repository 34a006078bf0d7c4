"""Images for items: files that a browser can show, known by their content."""

import re
from dataclasses import dataclass
from pathlib import Path

from preflearn.errors import PreferenceDataError
from preflearn.support.text import quoted

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".svg")
KINDS = "PNG, JPEG, GIF, WebP, AVIF or SVG"

_LARGEST = 32 * 2**20
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavi[fs]",
    "image/svg+xml": rb"(\xef\xbb\xbf)?\s*(<(\?xml|!--|!DOCTYPE svg).*?)?<svg[\s>]",
}
MEDIA_TYPES = tuple(_SIGNATURES)


@dataclass(frozen=True)
class Image:
    media_type: str
    data: bytes


def read_image(path: Path, item: object) -> Image:
    """Read the image of `item`, refusing any file that is not one."""
    subject = f"The image of {quoted(item)}, {quoted(path)},"
    if not path.is_file():
        raise PreferenceDataError(
            f"{subject} is not a file. Give a path from the item table's folder; a study keeps "
            "its own copy of each image, and fetches none from the web."
        )
    if path.stat().st_size > _LARGEST:
        raise PreferenceDataError(f"{subject} is over {_LARGEST >> 20} MB. Make it smaller.")
    data = path.read_bytes()
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, data[:4096], re.DOTALL):
            return Image(media_type, data)
    raise PreferenceDataError(f"{subject} is not a {KINDS} image. Convert it to one of those.")
