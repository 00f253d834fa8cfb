"""Signals, full disks, killed workers and short memory each end with their own exit code."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.helpers import CLEAN, COMMAND

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and /dev/full")


def shell(line, folder):
    script = f'calibcli() {{ {sys.executable} -m calibcli "$@"; }}; {line}'
    return subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, text=True)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def default_signals():
    # A test runner in the background passes on an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize(
    "line",
    [
        "calibcli simulate random -o /dev/stdout >> log",
        "calibcli simulate random -o /dev/fd/3 3>> log",
        f"ln -s /dev/stdout out.csv; calibcli auc {CLEAN} -o out.csv >> log",
    ],
    ids=["stdout", "descriptor", "link"],
)
def test_writing_to_an_open_log_appends(line, tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    assert shell(line, tmp_path).returncode == 0
    first, second, *_ = (tmp_path / "log").read_text().splitlines()
    assert (first, "," in second) == ("earlier", True)


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
@pytest.mark.parametrize("arguments", ["auc --nope", "nope", ""])
def test_wrong_usage_is_exit_2_without_stderr(arguments, redirection, tmp_path):
    result = shell(f"calibcli {arguments} {redirection}", tmp_path)
    assert (result.returncode, result.stdout) == (2, "")


@pytest.mark.parametrize("arguments", ["--help", "auc --help", "--version"])
def test_help_on_a_full_disk_is_exit_3(arguments, tmp_path):
    result = shell(f"calibcli {arguments} >/dev/full", tmp_path)
    assert (result.returncode, "No space left" in result.stderr) == (3, True)


SIGNAL_IN_A_FINALIZER = """
import signal, time
from calibcli.cli.exit_codes import unwinding_on_signals
class Doomed:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
with unwinding_on_signals():
    Doomed()
    time.sleep(20)
"""


def test_a_signal_that_python_discards_still_ends_the_run():
    command = [sys.executable, "-c", SIGNAL_IN_A_FINALIZER]
    assert subprocess.run(command, capture_output=True).returncode == 143


def test_sigterm_leaves_no_draft(tmp_path):
    command = [*COMMAND, "simulate", "random", "--rows", "1000000000", "-o", tmp_path / "out.csv"]
    with subprocess.Popen(command) as process:
        wait_for(lambda: list(tmp_path.iterdir()))
        process.terminate()
    assert (process.returncode, list(tmp_path.iterdir())) == (143, [])


@pytest.fixture
def batch(tmp_path):
    """A run whose first worker waits for ever on a named pipe, and that worker."""
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("one core starts no workers")
    pipe, *files = (tmp_path / f"{number}.csv" for number in range(120))
    os.mkfifo(pipe)
    for file in files:
        file.write_text("label,score\n0,0.2\n1,0.7\n")

    def workers():
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        return [int(c) for c in children if "spawn_main" in Path(f"/proc/{c}/cmdline").read_text()]

    with subprocess.Popen(
        [*COMMAND, "auc", pipe, *files],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=default_signals,
    ) as process:
        yield process, wait_for(workers)[0], pipe
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_no_worker_outlives_the_run_to_hold_stdout(batch, number, code):
    process, _, first = batch
    with first.open("w"):
        process.send_signal(number)
        process.communicate(timeout=60)
    assert process.returncode == code


def test_a_killed_worker_is_exit_3(batch):
    process, worker, first = batch
    with first.open("w"):
        os.kill(worker, signal.SIGKILL)
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, b"worker process was killed" in errors) == (3, True)


def test_ctrl_c_as_workers_start_is_quiet(batch):
    process, _, _ = batch
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (130, b"")


@pytest.mark.parametrize("module", ["click", "numpy._core", "datetime"])
def test_ctrl_c_during_start_up_is_quiet(module):
    script = (
        "import signal, sys\n"
        f"sys.addaudithook(lambda event, args: event == 'import' and args[0] == {module!r}"
        " and signal.raise_signal(signal.SIGINT))\n"
        "from calibcli.__main__ import run; run()"
    )
    command = [sys.executable, "-c", script, "auc", CLEAN]
    result = subprocess.run(command, capture_output=True, preexec_fn=default_signals)
    assert (result.returncode, result.stderr) == (130, b"")


def test_running_out_of_memory_is_exit_3_and_says_so(tmp_path):
    path = tmp_path / "counts.csv"
    path.write_text("label,score\n0,0.1\n1,0.9\n")
    script = (
        "import numpy, calibcli.stats.tally as tally\n"
        "tally.count_rows = lambda *_: numpy.empty(1 << 40)\n"
        "from calibcli.__main__ import run; run()"
    )
    result = subprocess.run(
        [sys.executable, "-c", script, "auc", path],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (8 << 30, 8 << 30)),
    )
    assert (result.returncode, b"out of memory" in result.stderr) == (3, True)
