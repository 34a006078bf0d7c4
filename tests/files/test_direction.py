"""A file is read one way: bytes, table, layout, preferences."""

import re
from pathlib import Path

import pytest

from preflearn import files
from preflearn.files.layouts.choose import LAYOUTS
from preflearn.files.layouts.labels.columns import LABEL_LAYOUTS
from preflearn.files.read_options import LABEL_LAYOUTS as LABEL_NAMES
from preflearn.files.read_options import LAYOUTS as NAMES


@pytest.mark.parametrize("folder", ["tables", "formats", "layouts"])
def test_a_step_knows_only_the_table_and_the_options(folder):
    paths = list((Path(files.__file__).parent / folder).rglob("*.py"))
    source = "".join(path.read_text("utf-8") for path in paths)
    assert set(re.findall(r"preflearn\.files\.(\w+)", source)) == {folder, "tables", "read_options"}


def test_every_layout_can_be_asked_for():
    assert {kind.name for kind in LAYOUTS} | {"auto"} == set(NAMES)
    assert {kind.name for kind in LABEL_LAYOUTS} | {"auto", "long"} == set(LABEL_NAMES)
