import os
import signal
import subprocess
import sys

import pytest

import preflearn as pf

FLAGS = ["--range", "gain=0.0:1", "--range", "taps=1:8", "--choice", "window=hann, flat"]
SPACE = {"gain": (0.0, 1), "taps": (1, 8), "window": ["hann", "flat"]}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "filter.plm"


def outcomes(file):
    return [outcome for *_, outcome in pf.load(file).answers_]


def test_answers_are_saved_as_they_were_shown(cli, file):
    printed = cli("tune", file, *FLAGS, input="1\nwhat\n2\ns\nt\nq\n1\n").stdout
    tuner = pf.load(file)
    assert (tuner.space, outcomes(file)) == (SPACE, [1, 0, 0.5])
    rows = [line.split() for line in printed.splitlines()]
    for a, b, _ in tuner.answers_:
        assert ["gain", str(a["gain"]), str(b["gain"])] in rows
    assert rows[-3:] == [[name, str(value)] for name, value in tuner.best().items()]
    assert "none of the keys" in printed
    assert "holds 3 answers" in printed


@pytest.mark.parametrize("again", [[], FLAGS, FLAGS[2:] + FLAGS[:2]])
def test_a_resumed_tuning_asks_what_an_unbroken_one_does(cli, file, tmp_path, again):
    cli("tune", tmp_path / "whole.plm", *FLAGS, input="1\n2\n2\n1\n")
    cli("tune", file, *FLAGS, input="1\n2\n")
    cli("tune", file, *again, input="2\n1")
    assert pf.load(file).answers_ == pf.load(tmp_path / "whole.plm").answers_


def test_undo_reaches_into_an_earlier_sitting(cli, file):
    cli("tune", file, *FLAGS, input="1\n")
    assert "no answer to take back" in cli("tune", file, input="u\nu\n2\n").stdout
    assert outcomes(file) == [0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (FLAGS[2:], '"gain" is a number from 0.0 to 1.0, but in the flags it is absent'),
        (["--range", "gain=0:1", *FLAGS[2:]], "in the flags it is a whole number from 0 to 1"),
        ([*FLAGS, "--range", "rate=1e-4:1:log"], '"rate" is absent, but'),
    ],
)
def test_other_flags_than_the_saved_ones_change_nothing(cli, file, flags, message):
    cli("tune", file, *FLAGS, input="1\n")
    before = file.read_bytes()
    assert message in cli("tune", file, *flags, input="1\n", code=2).stderr
    assert file.read_bytes() == before


def test_choices_may_come_in_another_order(cli, file):
    cli("tune", file, "--choice", "x=a,b")
    assert "keeps the seed" in cli("tune", file, "--choice", "x=b,a", "--seed", 1).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "Say what to tune"),
        *(
            (["--range", text], "NAME=LOW:HIGH")
            for text in ("x", "=1:2", "x=1", "x=0,5:2", "x=1:9:2")
        ),
        (["--range", "x=2:1"], "from low to high"),
        (["--range", "x=0:1:log"], "above 0"),
        (["--range", "x=0:inf"], "finite"),
        *((["--choice", text], "NAME=A,B") for text in ("x", "x=a,,b")),
        (["--choice", "x=a,a"], "repeat"),
        (["--range", "x=1:2", "--choice", "x=a,b"], "twice"),
    ],
)
def test_bad_flags_make_no_file(cli, file, flags, message):
    assert message in cli("tune", file, *flags, code=2).stderr
    assert not file.exists()


def test_zero_to_one_in_whole_numbers_is_pointed_out(cli, file):
    assert "only ever 0 or 1" in cli("tune", file, "--range", "gain=0:1").stderr


def test_other_files_are_left_alone(cli, file):
    pf.save(pf.BradleyTerry().fit(pf.Comparisons([0, 1], [1, 0])), file)
    assert "not a tuner" in cli("tune", file, *FLAGS, code=2).stderr
    file.write_text("notes")
    assert "not a preflearn model" in cli("tune", file, *FLAGS, code=2).stderr
    assert file.read_text() == "notes"


def test_predict_names_the_command_for_a_tuner(cli, file):
    cli("tune", file, *FLAGS)
    assert "preflearn tune" in cli("predict", file, __file__, code=2).stderr


def test_names_cannot_steer_the_terminal(cli, file):
    printed = cli("tune", file, "--choice", "x\x07=a\x07,b", input="1\n").output
    assert "\x07" not in printed
    assert "a\\x07" in printed


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="It sends a POSIX signal.")
def test_an_interrupt_keeps_the_answers_also_of_another_terminal(cli, file):
    command = [sys.executable, "-m", "preflearn", "tune", file, *FLAGS]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        next(line for line in run.stdout if "0 answered" in line)
        cli("tune", file, input="2\n")
        print("1", file=run.stdin, flush=True)
        next(line for line in run.stdout if "2 answered" in line)
        run.send_signal(signal.SIGINT)
        assert "best so far" in run.stdout.read()
    assert (run.returncode, outcomes(file)) == (0, [0, 1])
