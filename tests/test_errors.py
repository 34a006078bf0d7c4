from pathlib import Path

import pytest

import preflearn
from preflearn.errors import PreferenceWarning, warn


def test_a_warning_points_at_a_caller_whose_path_begins_like_the_package():
    script = f"{Path(preflearn.__file__).parent}_script.py"
    with pytest.warns(PreferenceWarning) as caught:
        exec(compile("warn('doubt')", script, "exec"), {"warn": warn})
    assert caught[0].filename == script
