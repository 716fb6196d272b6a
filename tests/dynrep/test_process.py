"""The command as a process among others."""

import json
import os
import pty
import signal
import subprocess
import sys
import termios
import time
from types import SimpleNamespace

import pytest

import dynrep
from dynrep.cli import main

HEBB = "curve --rule hebbian --alpha 2"


def test_ctrl_c_in_a_compiled_loop_under_a_progress_bar(cli, start, tmp_path):
    cli("simulate --rule perceptron --alpha 1 --n 100")  # so that the process finds its kernels compiled
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    process = start("simulate --rule perceptron --alpha 1 --t-max 10000 -o a.csv", stderr=terminal)
    os.close(terminal)
    shown = b""
    while shown.count(b"%|") < 3:
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    interrupted = time.monotonic()
    assert process.wait() == 130
    assert time.monotonic() - interrupted < 1
    assert list(tmp_path.iterdir()) == []
    os.close(screen)


def test_a_reader_that_stops_early_is_no_error(start, tmp_path):
    process = start(f"{HEBB} --alpha inf --points 3000 --format csv")
    assert process.stdout.readline().startswith("rule,")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)


def test_namesakes_in_the_working_folder_and_an_unwritable_home(start, tmp_path):
    for name in ("simulate", "theory", "solvers", "validation"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    process = start(
        f"{HEBB} --format json", env=os.environ | {"HOME": "/proc", "DYNREP_CACHE_DIR": "/proc/cache"}
    )
    out, err = process.communicate()
    assert (err, process.returncode) == ("", 0)
    assert json.loads(out)["curves"][0]["method"] == "hebbian"


def test_a_sweep_inside_the_users_own_pool(tmp_path):
    study = {"rule": "hebbian", "alpha": [1, 2], "times": [1], "method": "simulation", "n": 100}
    expected = dynrep.sweep(study).curves[1].Eg[0]
    script = f"""
import multiprocessing, dynrep
dynrep.sweep({study})
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(dynrep.sweep, [{study}] * 2)[1].curves[1].Eg[0])
"""
    assert (
        float(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, timeout=120)) == expected
    )


def test_windows_does_not_take_a_rule_for_a_file_pattern(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "xyz").touch()
    monkeypatch.setattr("click.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr("sys.argv", ["dynrep", "curve", "--rule", "x*z", "--alpha", "inf", "--times", "0"])
    with pytest.raises(SystemExit) as ending:
        main()
    assert not ending.value.code and "x*z" in capsys.readouterr().out
