"""The files that a pattern or a folder stands for, as Spark, Hive and Delta Lake leave them."""

import glob
import json
import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from preflearn.errors import PreferenceDataError
from preflearn.files.formats.damage import decoding
from preflearn.support.text import quoted

#: What the folders above a file say of all its rows: `judge=ann/`.
Keys = dict[str, str]

_LITTER = re.compile(
    r"(?i)_success|_(?:common_)?metadata|_(?:committed|started)_.*|.*\.crc|.*_\$folder\$"
    r"|desktop\.ini|thumbs\.db|~\$.*|icon\r"
)
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_DELTA_LOG = "_delta_log"
_LOG_ERRORS = (OSError, ValueError, LookupError, TypeError, AttributeError)


def find_parts(source: Any) -> dict[str, Keys]:
    """Give the absolute paths that a glob, a folder or a list of them stands for, with keys."""
    patterns = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(patterns, list | tuple) or not patterns:
        raise PreferenceDataError(
            "Give a pattern such as 'votes/*.parquet', a folder, or a list of paths to scan."
        )
    paths, roots = [], []
    for pattern in patterns:
        if not isinstance(pattern, str | os.PathLike):
            raise PreferenceDataError(f"A part is a path, not a {type(pattern).__name__}.")
        root, found = _matches(Path(os.path.abspath(Path(pattern).expanduser())))  # noqa: PTH100
        if not found:
            raise PreferenceDataError(f"No file matches {quoted(os.fspath(pattern))}.")
        paths += found
        roots.append(root.parts)
    # The folders that all the patterns start in tell nothing apart.
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*roots, strict=False))))
    keys = {str(path): _keys(path.parts[depth:-1]) for path in paths}
    blank = {key: "" for own in keys.values() for key in own}
    return {path: blank | own for path, own in keys.items()}


def _matches(start: Path) -> tuple[Path, list[Path]]:
    """Give the folder in which a pattern starts, and its files."""
    if start.exists() and not start.is_dir():
        return start.parent, [start]
    if start.exists():
        root, matches = start, [start]
    else:
        root = Path(*takewhile(lambda part: not glob.has_magic(part), start.parts))
        matches = list(map(Path, glob.glob(str(start), recursive=True)))  # noqa: PTH207
    found = {
        path
        for match in matches
        for path in _files_at(match)
        if not _LITTER.fullmatch(path.name)
        and not any(map(_is_hidden, path.parts[len(root.parts) : -1]))
    }
    for folder in {parent for path in found for parent in path.parents}:
        if (folder / ".hoodie").is_dir() or any((folder / "metadata").glob("*.metadata.json")):
            raise PreferenceDataError(
                f"{folder} is an Iceberg or Hudi table, whose old files would be counted too. "
                "Export it as Parquet, or read it into a data frame."
            )
        if (folder / _DELTA_LOG).is_dir():
            live = _live_files(folder)
            found = {path for path in found if path in live or not path.is_relative_to(folder)}
    return root, sorted(found)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name


def _files_at(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for inner in path.iterdir():
        if not _is_hidden(inner.name):
            yield from _files_at(inner)


def _keys(folders: tuple[str, ...]) -> Keys:
    entries = (map(unquote, name.split("=", 1)) for name in folders if "=" in name[1:])
    return {key: "" if value == _HIVE_NULL else value for key, value in entries}


def _live_files(table: Path) -> set[Path]:
    """The files that a Delta table holds now, by its log."""
    live: dict[Path, Any] = {}
    is_plain = True
    with decoding(str(table / _DELTA_LOG), "Delta log", *_LOG_ERRORS, pl.exceptions.PolarsError):
        for commit in _commits(table / _DELTA_LOG):
            for action in sorted(commit, key=lambda action: not action.get("remove")):
                if removed := action.get("remove"):
                    live.pop(table / unquote(removed["path"]), None)
                if added := action.get("add"):
                    live[table / unquote(added["path"])] = added.get("deletionVector")
                mapped = "delta.columnMapping.physicalName" in str(action.get("metaData"))
                is_plain &= not (mapped or action.get("sidecar"))
    if not is_plain or any(live.values()) or not all(map(Path.exists, live)):
        raise PreferenceDataError(
            f"{table} is a Delta table whose files alone do not give its rows: some are missing, "
            "or it marks deleted rows or renames columns. Read it with polars.read_delta."
        )
    return set(live)


def _commits(log: Path) -> Iterator[list[dict[str, Any]]]:
    """Give the actions of the last checkpoint, and then those of each later commit."""
    checkpoints = sorted(log.glob("*.checkpoint*.parquet"))
    version = int(checkpoints[-1].name[:20]) if checkpoints else -1
    for path in checkpoints:
        if int(path.name[:20]) == version:
            yield pl.read_parquet(path.read_bytes()).drop("remove", strict=False).to_dicts()
    for path in sorted(log.glob("*.json")):
        if path.stem.isdecimal() and int(path.stem) > version:
            if int(path.stem) != (version := version + 1):
                raise ValueError(f"commit {version} is missing")
            yield [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
