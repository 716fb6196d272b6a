import csv
import io
import shlex
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

from dynrep.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run a command line in this process and an empty folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, code=0):
        result = CliRunner().invoke(main, [*shlex.split(line), *more], catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        return result

    return run


@pytest.fixture
def rows(cli):
    """The CSV rows that a command line prints."""
    return lambda *line, code=0: list(
        csv.DictReader(io.StringIO(cli(*line, "--format", "csv", code=code).stdout))
    )


@pytest.fixture
def refusal(cli):
    """The one line with which a command line is refused."""

    def run(*line):
        result = cli(*line, code=2)
        assert result.stdout == ""
        (message,) = result.stderr.splitlines()
        return message

    return run


@pytest.fixture
def start(tmp_path):
    """Start a command line as a process of its own, which ends with the test."""
    processes = []

    def run(line, **how):
        how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": tmp_path} | how
        processes.append(subprocess.Popen([sys.executable, "-m", "dynrep", *shlex.split(line)], **how))
        return processes[-1]

    yield run
    for process in processes:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return wait
