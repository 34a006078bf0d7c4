"""Pictures, sound, video and PDF: which files a study takes, and what it makes of them."""

import hashlib
import io
import re
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from preflearn.errors import PreferenceDataError
from preflearn.support.text import quoted

_MP4 = rb"....ftyp(?!hei[cx]|m[is]f1)"  # but not a HEIC photograph
#: Each media type's suffixes, and how its files begin.
_FORMATS = {
    "image/png": (".png", rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": (".jpg .jpeg", rb"\xff\xd8\xff"),
    "image/gif": (".gif", rb"GIF8[79]a"),
    "image/webp": (".webp", rb"RIFF....WEBP"),
    "image/avif": (".avif", rb"....ftypavi[fs]"),
    "image/svg+xml": (".svg", rb"(\xef\xbb\xbf)?\s*(<(\?xml|!--|!DOCTYPE svg).*?)?<svg[\s>]"),
    "audio/wav": (".wav", rb"RIFF....WAVE"),
    "audio/mpeg": (".mp3", rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]"),
    "audio/flac": (".flac", rb"fLaC"),
    "audio/ogg": (".ogg .oga .opus", rb"OggS"),
    "video/mp4": (".mp4 .m4v .mov", _MP4),
    "audio/mp4": (".m4a", _MP4),
    "video/webm": (".webm", rb"\x1a\x45\xdf\xa3"),
    "application/pdf": (".pdf", rb"%PDF-"),
}
MEDIA_TYPES = tuple(_FORMATS)
MEDIA_SUFFIXES = tuple(suffix for names, _ in _FORMATS.values() for suffix in names.split())
TEXT_SUFFIXES = (".txt", ".md", ".markdown")
SUFFIXES = (*MEDIA_SUFFIXES, *TEXT_SUFFIXES)
KINDS = "PNG, JPEG, GIF, WebP, AVIF, SVG, WAV, MP3, FLAC, Ogg, M4A, MP4, WebM or PDF"

_MOST_MEGABYTES = {"text": 1, "image": 32, "application": 100, "audio": 500, "video": 500}
_MOST_PAGES = 50
#: A picture is scaled until its long side has this many pixels, or its short side half as many.
LONG_SIDE = 2000


@dataclass(frozen=True)
class MediaPart:
    """One thing to serve. A PDF has a part for itself, and then one for each page."""

    media_type: str
    data: bytes | Path
    scaled: bool = False


@dataclass(frozen=True)
class MediaFile:
    """A file that a browser can show. Its `digest` is its address, which gives no name away."""

    path: Path
    media_type: str
    digest: str

    @classmethod
    def of(cls, path: Path, item: object) -> Self:
        """Know the file of `item` by its content, and refuse one that is not fit to show."""
        check_exists(path, item)
        with path.open("rb") as stream:
            start = stream.read(4096)
            fitting = [t for t, (_, sign) in _FORMATS.items() if re.match(sign, start, re.DOTALL)]
            if not fitting:
                raise PreferenceDataError(
                    f"{_subject(path, item)} is not a {KINDS} file. Convert it to one of those."
                )
            # Sound and video share containers, so there the suffix decides.
            media_type = max(fitting, key=lambda t: path.suffix.lower() in _FORMATS[t][0].split())
            check_size(path, item, media_type.partition("/")[0])
            stream.seek(0)
            return cls(path, media_type, hashlib.file_digest(stream, "sha256").hexdigest())

    def parts(self, *, scale: bool) -> list[MediaPart]:
        if self.media_type == "application/pdf":
            return _pdf_parts(self.path)
        if self.media_type.startswith("image/") and self.media_type != "image/svg+xml":
            return [_picture(self, scale)]
        return [MediaPart(self.media_type, self.path)]


def check_exists(path: Path, item: object) -> None:
    if not path.is_file():
        raise PreferenceDataError(
            f"{_subject(path, item)} is not a file. A path in a table starts from the table's "
            "folder. A study keeps its own copy of each file, and fetches none from the web."
        )


def check_size(path: Path, item: object, kind: str) -> None:
    if path.stat().st_size > _MOST_MEGABYTES[kind] << 20:
        raise PreferenceDataError(
            f"{_subject(path, item)} is over {_MOST_MEGABYTES[kind]} MB, the limit for its kind. "
            "Make it smaller."
        )


def _subject(path: Path, item: object) -> str:
    return f"The file of {quoted(item)}, {quoted(path)},"


def _picture(file: MediaFile, scale: bool) -> MediaPart:
    from PIL import Image, ImageOps

    try:
        with Image.open(file.path) as picture:
            picture.load()
            factor = max(LONG_SIDE / max(picture.size), LONG_SIDE / 2 / min(picture.size))
            # A camera's JPEG may hold a second frame, which is no animation.
            moves = getattr(picture, "is_animated", False) and file.media_type != "image/jpeg"
            if factor >= 1 or moves or not scale:
                return MediaPart(file.media_type, file.path)
            upright = ImageOps.exif_transpose(picture)
            # A palette has no colours in between, which smooth scaling needs.
            smooth = upright.convert("RGBA") if upright.mode in ("1", "P") else upright
            small, data = ImageOps.scale(smooth, factor, Image.Resampling.LANCZOS), io.BytesIO()
            form = "png" if file.media_type == "image/gif" else file.media_type.partition("/")[2]
            small.save(data, form, quality=90, icc_profile=small.info.get("icc_profile"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise PreferenceDataError(
            f"The picture {quoted(file.path)} cannot be read: {error}"
        ) from None
    return MediaPart(f"image/{form}", data.getvalue(), scaled=True)


def _pdf_parts(path: Path) -> list[MediaPart]:
    """Phones show no PDF inside a page, so its pages are drawn as pictures."""
    import pypdfium2

    try:
        with (
            closing(pypdfium2.PdfDocument(path)) as pdf,
            closing(pypdfium2.PdfDocument.new()) as copy,
        ):
            pdf.init_forms()
            if len(pdf) > _MOST_PAGES:
                raise PreferenceDataError(
                    f"{quoted(path)} has {len(pdf):,} pages, and the limit is {_MOST_PAGES}."
                )
            # The pages alone are copied, since a title or an author would undo a blind study.
            copy.import_pages(pdf)
            copy.save(data := io.BytesIO())
            parts = [MediaPart("application/pdf", data.getvalue())]
            for page in pdf:
                picture = page.render(scale=LONG_SIDE / max(page.get_size())).to_pil()
                picture.save(data := io.BytesIO(), "webp", quality=80, method=1)
                parts.append(MediaPart("image/webp", data.getvalue()))
    except pypdfium2.PdfiumError as error:
        raise PreferenceDataError(f"The PDF {quoted(path)} cannot be read: {error}") from None
    return parts
