import gc
import os
from pathlib import Path

# Test processes run side by side, so each keeps to one thread.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("POLARS_MAX_THREADS", "1")

import pytest
from click.testing import CliRunner
from hypothesis import settings

ROOT = Path(__file__).parents[1]

# Most objects here are modules, tests and compiled code, among which there is no garbage to find.
gc.set_threshold(100_000)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real and benchmark data, which is not part of the repository."""
    folder = Path(os.environ.get("PREFLEARN_DATA", ROOT.parent / "shared" / "data")).resolve()
    if not folder.is_dir():
        reason = f"There is no data at {folder}. Point PREFLEARN_DATA at it."
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return folder


@pytest.fixture
def cli():
    """Run the command line in this process, and check its exit code."""
    from preflearn.cli.main import main

    def run(*arguments, code=0, input=None):
        words = [str(argument) for argument in arguments]
        result = CliRunner().invoke(main, words, input=input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run
