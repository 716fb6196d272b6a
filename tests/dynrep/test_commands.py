import inspect
import json
import math
import re
import subprocess
import sys
from pathlib import Path

import pytest

import dynrep
from dynrep.cli import COMMANDS

HEBB = "--rule hebbian --alpha 2 --output-noise 0.2"


def test_curve_prints_the_numbers_of_the_api(rows):
    curve = dynrep.solve(
        dynrep.Scenario(rule="hebbian", alpha=2, output_noise=0.2), [k / 2 for k in range(21)]
    )
    printed = rows(f"curve {HEBB}")
    for name in ("t", "Q", "R", "Eg", "Et"):
        assert [float(row[name]) for row in printed] == getattr(curve, name).tolist()


def test_the_table_puts_what_is_shared_above_it(cli):
    lines = cli("curve --rule hebbian --alpha 0.5,2 --times 0,1.5").stdout.splitlines()
    assert lines[0] == "rule = hebbian, metric = sign, method = hebbian (exact)"
    assert lines[2].split()[:6] == ["alpha", "t", "Q", "R", "Eg", "Et"]
    assert lines[4].split()[:6] == ["0.5", "0", "1.00000", "0.00000", "0.50000", "0.50000"]


def test_compare_gives_both_sides_and_their_gap(cli, rows):
    line = f"compare {HEBB} --n 300 --times 1,2"
    both = rows(line)
    assert [row["method"] for row in both] == ["hebbian", "hebbian", "simulation", "simulation"]
    gap = max((float(both[k]["Eg"]) - float(both[k + 2]["Eg"]) for k in (0, 1)), key=abs)
    assert f"{gap:.5f}" in next(text for text in cli(line).stdout.splitlines() if text.startswith("Eg"))


def test_lists_multiply_and_each_mode_takes_its_own_options(rows):
    printed = rows(f"curve {HEBB} --mode online,batch --order random,cyclic --batch-size 1,4 --times 1")
    assert [(row["mode"], row["order"], row["batch_size"]) for row in printed] == [
        ("online", "random", "1"),
        ("online", "random", "4"),
        ("online", "cyclic", "1"),
        ("online", "cyclic", "4"),
        ("batch", "random", "1"),
    ]


def test_lists_split_only_outside_brackets(rows):
    printed = rows(f"curve {HEBB} --times 1 --eta 'min(1, 5/(1+t)),1/2'")
    assert [row["eta"] for row in printed] == ["min(1, 5/(1+t))", "0.5"]


def test_a_list_of_methods(rows):
    printed = rows(f"curve {HEBB} --times 1 --method auto,gaussian")
    assert [(row["method"], row["exact"]) for row in printed] == [("hebbian", "true"), ("gaussian", "false")]


def test_a_plot_leaves_the_data_alone(cli):
    line = f"curve {HEBB} --times 1,5 --method gaussian --format json"
    assert cli(f"{line} --plot a.png").stdout == cli(line).stdout
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_the_extension_implies_the_format(cli):
    assert cli(f"curve {HEBB} -o a.json").stdout == ""
    assert len(dynrep.load("a.json")[0].t) == 21
    cli(f"curve {HEBB} -o a.json --format csv")
    assert Path("a.json").read_text().startswith("rule,loss,")
    assert [path.name for path in Path().iterdir()] == ["a.json"]


def test_a_diverged_run_prints_its_finite_part_and_the_other_curves(cli):
    result = cli(
        "curve --rule linear --alpha inf --eta 3,0.5 --times 1,10,1000 -o a.json --plot a.svg", code=1
    )
    assert [curve.t.tolist() for curve in dynrep.load("a.json")] == [[1, 10], [1, 10, 1000]]
    assert result.stderr.startswith("Error: eta = 3: learning diverges") and "t = " in result.stderr
    assert Path("a.svg").exists()


def test_notes_go_to_stderr(cli):
    result = cli(
        "curve --rule perceptron --alpha 2 --eta 0.5 --output-noise 0.2 --method annealed --format json"
    )
    (note, *_) = json.loads(result.stdout)["curves"][0]["notes"]
    assert f"Note: {note}" in result.stderr


def test_an_adaptive_rate_is_reported(rows):
    printed = rows("simulate --rule linear --alpha 2 --eta 0.1 --adaptive --n 100 --times 0,20 --plot a.png")
    assert float(printed[0]["rate"]) == pytest.approx(0.1) and float(printed[1]["rate"]) != pytest.approx(0.1)


def test_fields_overlays_theory_and_simulation_by_default(cli, rows):
    line = f"fields {HEBB} --n 300"
    printed = rows(f"{line} --plot a.pdf")
    for method in ("hebbian", "simulation"):
        own = [row for row in printed if row["method"] == method]
        assert {row["t"] for row in own} == {"10.0"}
        assert sum(float(row["mass_plus"]) + float(row["mass_minus"]) for row in own) == pytest.approx(
            1, abs=1e-3
        )
    wrong = next(
        text for text in cli(line).stdout.splitlines() if text.startswith("hebbian") and "P-" in text
    )
    assert float(wrong.split("P-")[1].split()[0]) == pytest.approx(0.2, abs=1e-3)


def test_fields_gives_the_joint_law(rows):
    printed = rows(f"fields {HEBB} --method hebbian --joint --bins 20")
    assert sum(float(row["P"]) * float(row["width"]) for row in printed) == pytest.approx(1, abs=1e-3)
    assert len({(row["y"], row["z"]) for row in printed}) > 10


def test_fields_of_the_end_state_need_no_simulation(rows, refusal):
    assert {row["method"] for row in rows(f"fields {HEBB} --gamma 0.5 --times inf")} == {"hebbian"}
    assert "50 panels" in refusal(f"fields {HEBB} --points 50 --plot a.png")


def test_fields_reports_atoms(cli, rows):
    line = "fields --rule perceptron --alpha 1 --q0 0 --times 0 --n 100 --method simulation"
    (atom,) = (row for row in rows(f"{line} --plot a.png") if row["P_plus"] == "")
    assert (float(atom["x"]), float(atom["width"]), float(atom["mass_plus"])) == (0, 0, pytest.approx(1))
    assert "1 at x = 0" in cli(line).stdout


def test_trajectories_side_by_side(cli, rows):
    line = "trajectory --rule linear --alpha 2 --eta 0.5 --output-noise 0.2 --n 4 --order random,cyclic"
    table = cli(f"{line} --plot a.png").stdout.splitlines()
    assert " no " in table[-2] and " yes " in table[-1]
    scenario = dynrep.Scenario(rule="linear", alpha=2, eta=0.5, output_noise=0.2)
    _, cyclic = dynrep.trajectory([scenario, scenario.replace(order="cyclic")], n=4)
    printed = [row for row in rows(line) if row["order"] == "cyclic"]
    assert [[float(row["u"]), float(row["v"])] for row in printed] == cyclic.path.tolist()
    assert [row["epoch_start"] for row in printed[:9]] == ["true", *["false"] * 7, "true"]
    assert json.loads(cli(f"{line} --format json").stdout)["trajectories"][1]["diameter"] == cyclic.diameter


def test_derive_in_each_format(cli):
    derivation = dynrep.derive(rule="linear")
    assert cli("derive --rule linear").stdout.strip() == derivation.render("text").strip()
    cli("derive --rule linear -o laws.tex")
    assert Path("laws.tex").read_text().strip() == derivation.render("latex").strip()
    assert json.loads(cli("derive --rule linear --format json").stdout)["derivation"] == derivation.as_dict()


@pytest.mark.parametrize("name", ["", *(command.name for command in COMMANDS)])
def test_help_shows_examples(cli, name):
    assert f"  dynrep {name}" in cli(f"{name} --help").stdout


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "dynrep", "curve", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & {"sympy", "numba", "matplotlib", "pandas", "fastapi"}
    assert not any(re.match(r"scipy\.(?!_|version)", name) for name in imported)  # its empty shell is free


def test_every_public_name_loads():
    assert {"Scenario", "solve", "measure"} <= set(dynrep.__all__)
    for name in dynrep.__all__:
        assert not inspect.ismodule(getattr(dynrep, name)), f"a module hides {name}"


def test_the_end_state_over_a_list(rows):
    printed = rows("curve --rule hebbian --gamma 0.5 --alpha 1,2,4 --times inf --plot a.png")
    assert [float(row["t"]) for row in printed] == [math.inf] * 3
    assert float(printed[0]["Eg"]) > float(printed[1]["Eg"]) > float(printed[2]["Eg"])
