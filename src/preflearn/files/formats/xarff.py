"""WEKA's ARFF files, and the xarff files of WEKA-LR, which add an attribute of type RANKING."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from preflearn.errors import PreferenceDataError
from preflearn.files.tables import limits
from preflearn.files.tables.table import Column, Table
from preflearn.support.text import quoted

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.I)
_VALUE = re.compile(rf",\s*((?:{_QUOTED})(?=\s*(?:,|$))|[^,]*)")
_SPARSE = re.compile(rf"([0-9]{{1,9}})\s+({_QUOTED}|[^,]*)")
#: A line up to its comment. In `50%,` the sign belongs to the number.
_UNCOMMENTED = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|[0-9]%(?=\s*(?:,|$))|[^%])*+")
_WEIGHT = re.compile(r",\s*\{\s*([0-9.eE+-]+)\s*\}$")
_ESCAPE = re.compile(r"\\(.)")


def is_arff(data: bytes) -> bool:
    lines = (line.strip() for line in data[: 2**18].splitlines())
    first = next((line for line in lines if line and not line.startswith(b"%")), b"")
    return first.lower().startswith((b"@relation", b"@attribute "))


def read_arff(source: str, text: str) -> Table:
    numbered = enumerate(map(_uncommented, re.split(r"\r\n?|\n", text)), start=1)
    lines = ((number, line) for number, line in numbered if line)
    names, kinds = [], []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if match := _ATTRIBUTE.fullmatch(line):
            names.append(_unquoted(match[1]))
            kinds.append(match[2])
        elif not line.lower().startswith("@relation"):
            raise PreferenceDataError(
                f"{source}, line {number}: expected @attribute NAME TYPE or @data, not "
                f"{quoted(line)}."
            )
    body = list(lines)
    limits.check_shape(source, len(body), len(names))
    zeros = [_listed(kind)[0] if kind[0] == "{" else "0" for kind in kinds]
    weighted = [_WEIGHT.split(line) for _, line in body]
    rows = [
        _row(f"{source}, line {number}", parts[0].rstrip(), zeros)
        for (number, _), parts in zip(body, weighted, strict=True)
    ]
    series = [pl.Series([row[k] for row in rows], dtype=pl.String) for k in range(len(names))]
    if any(parts[1:] for parts in weighted):
        series.append(pl.Series([parts[1] if parts[1:] else "1" for parts in weighted]))
        names, kinds = [*names, "weight"], [*kinds, "weight"]
    table = Table.of(source, names, series, np.array([n for n, _ in body], dtype=np.intp))
    return replace(table, columns=tuple(map(_declared, table.columns, kinds)), is_arff=True)


def _uncommented(line: str) -> str:
    match = _UNCOMMENTED.match(line) if "%" in line else None
    return (match[0] if match else line).strip()


def _declared(column: Column, kind: str) -> Column:
    if kind[:7].lower() == "ranking":
        return replace(column, kind="ranking", levels={k: k for k in _listed(kind) if k})
    if kind == "weight":
        return replace(column, kind="weight")
    return replace(column, kind="nominal") if kind[0] == "{" else column


def _listed(kind: str) -> list[str]:
    return _values(kind.partition("{")[2].rpartition("}")[0])


def _unquoted(value: str) -> str:
    value = value.strip()
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    return _ESCAPE.sub(r"\1", value[1:-1]) if is_quoted else value


def _values(text: str) -> list[str]:
    if "'" not in text and '"' not in text:
        return [value.strip() for value in text.split("," if "," in text else "\t")]
    return list(map(_unquoted, _VALUE.findall("," + text.removesuffix(","))))


def _row(place: str, line: str, zeros: list[str]) -> list[str | None]:
    if line[0] == "{" and line[-1] == "}":
        values = list(zeros)
        for index, value in _SPARSE.findall(line[1:-1]):
            if int(index) >= len(zeros):
                raise PreferenceDataError(f"{place}: there is no attribute {index}.")
            values[int(index)] = _unquoted(value)
    elif len(values := _values(line)) != len(zeros):
        raise PreferenceDataError(
            f"{place}: this row has {len(values)} values, but {len(zeros)} attributes are declared."
        )
    return [None if value == "?" else value for value in values]
