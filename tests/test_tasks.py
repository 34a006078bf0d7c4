import os
import subprocess
import sys
import threading
from operator import call

import pytest
from joblib import parallel_config

from preflearn.support.tasks import map_tasks


def meet(task, barrier):
    barrier.wait(timeout=30)
    return task


def test_tasks_run_side_by_side_and_come_back_in_order():
    assert map_tasks(meet, range(6), threading.Barrier(2), n_jobs=2) == list(range(6))


def test_the_number_of_threads_may_come_from_joblib():
    with parallel_config(backend="threading", n_jobs=3):
        assert map_tasks(meet, range(3), threading.Barrier(3), n_jobs=None) == [0, 1, 2]


def test_without_jobs_tasks_stay_on_the_calling_thread():
    threads = map_tasks(lambda _: threading.get_ident(), range(3), n_jobs=None)
    assert set(threads) == {threading.get_ident()}


def test_the_error_of_a_task_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        map_tasks(lambda task: 1 / task, [1, 0, 2], n_jobs=2)
    with pytest.raises(SystemExit):
        map_tasks(sys.exit, [1, 2], n_jobs=2)


@pytest.mark.slow
def test_a_backend_of_processes_is_heeded():
    with parallel_config(backend="loky"):
        assert os.getpid() not in map_tasks(lambda _: os.getpid(), range(2), n_jobs=2)


def test_tasks_in_processes_give_what_they_do_in_turn():
    assert map_tasks(pow, range(5), 3, n_jobs=2, prefer="processes") == [0, 1, 8, 27, 64]
    assert os.getpid() not in map_tasks(call, [os.getpid] * 2, n_jobs=2, prefer="processes")
    assert map_tasks(call, [os.getpid], n_jobs=2, prefer="processes") == [os.getpid()]
    with pytest.raises(ZeroDivisionError):
        map_tasks(divmod, [1, 2], 0, n_jobs=2, prefer="processes")


def test_tasks_in_turn_leave_this_thread_only_for_a_backend_that_was_asked_for():
    here = [threading.get_ident] * 2
    assert set(map_tasks(call, here, n_jobs=2, prefer="in turn")) == {threading.get_ident()}
    with parallel_config(backend="loky"):
        assert os.getpid() not in map_tasks(call, [os.getpid] * 2, n_jobs=2, prefer="in turn")


IN_PROCESSES = """
import os
from preflearn.support.tasks import map_tasks
print(map_tasks(abs, [-1, -2], n_jobs=2, prefer="processes"), os.environ.get("PYTHONSAFEPATH"))
"""


@pytest.mark.slow
def test_new_processes_import_nothing_from_the_current_folder(tmp_path):
    for name in ("random", "joblib", "multiprocessing"):
        (tmp_path / f"{name}.py").write_text("print('stray')")
    command = [sys.executable, "-P", "-c", IN_PROCESSES]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "[1, 2] None\n"
