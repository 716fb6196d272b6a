"""What users type, through the command line."""

from pathlib import Path

import pytest

from dynrep import engines

HEBB = "curve --rule hebbian --alpha 2"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--rule percptron", ["perceptron"]),
        ("--loss 'Heaviside(-x*z)'", ["gradient"]),
        ("--rule 2x", ["2x"]),
        ("--rule 'sign(z'", ["sign(z"]),
        ("--rule ''", ["rule"]),
        ("--rule gamma*x", ["gamma"]),
        ("--rule lambda*x", ["lambda"]),
        ("--rule 'y - x'", ["y"]),
        ("--rule 'sqrt(x)'", ["finite"]),
        ("--rule '__import__(\"os\")'", ["rule"]),
        ("--rule 9**9**9**9", ["rule"]),
        pytest.param(f"--rule {'(' * 10_000}x{')' * 10_000}", ["rule"], id="nested"),
        ("", ["rule", "loss"]),
    ],
)
def test_a_bad_rule_gets_one_line(refusal, options, words):
    message = refusal(f"curve --alpha 1 {options}")
    assert all(word in message for word in words) and len(message) < 500


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--alpha", "0"),
        ("--alpha", "nan"),
        ("--eta", "-1"),
        ("--gamma", "-0.1"),
        ("--output-noise", "1.5"),
        ("--weight-noise", "-1"),
        ("--r0", "2"),
        ("--mode", "offline"),
        ("--batch-size", "0"),
        ("--times", "-1"),
        ("--t-max", "-1"),
        ("--t-max", "inf"),
        ("--points", "0"),
        ("--points", "inf"),
        ("--tol", "0"),
        ("--n", "0"),
        ("--runs", "2.5"),
        ("--seed", "-1"),
        ("--threads", "0"),
        ("--format", "xml"),
        ("--plot", "a.gif"),
    ],
)
def test_a_bad_value_names_its_option_and_itself(refusal, option, value):
    message = refusal(HEBB, option, value)
    assert option in message and value in message


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ("--eta 1/t", "1/(1+t)"),
        ("--method replika", "replica"),
        ("--method infinite", "hebbian"),
        ("--ouput-noise 0.2", "--output-noise"),
        ("--times 1 --t-max 5", "one or the other"),
        ("-o a.png --plot a.png", "both"),
    ],
)
def test_a_refusal_says_what_to_do(refusal, options, word):
    assert word in refusal(f"{HEBB} {options}")


@pytest.mark.parametrize(
    "options",
    [
        "--output-noise 0,2",
        "--alpha 0,5",
        "--alpha 0,5,1,5",
        "--gamma 0,01",
        "--t-max 2,5",
        "--tol 0,001",
        "--n 10,000",
    ],
)
def test_a_decimal_comma_is_named(refusal, options):
    assert "comma" in refusal(f"{HEBB} {options}")


def test_a_list_that_could_be_a_number_says_how_it_was_read(cli, rows):
    assert [row["gamma"] for row in rows(f"{HEBB} --times 1 --gamma 0,1")] == ["0.0", "1.0"]
    assert "two values, 0 and 1" in cli(f"{HEBB} --gamma 0,1").stderr
    assert cli(f"{HEBB} --gamma 0,0.1 --times 1,10 --batch-size 1,4").stderr == ""


def test_numbers_may_be_fractions_or_infinite(rows):
    (row,) = rows("curve --rule ' HEBB ' --alpha inf --eta 1/2 --gamma 1e-3 --times 1")
    assert [row[name] for name in ("rule", "alpha", "eta", "gamma")] == ["hebbian", "inf", "0.5", "0.001"]


@pytest.mark.parametrize(
    ("options", "times"),
    [("--times 5,1,1", [1, 5]), ("--times 0", [0]), ("--t-max 0", [0]), ("--t-max 0.3 --points 1", [0.3])],
)
def test_times(rows, options, times):
    assert [float(row["t"]) for row in rows(f"{HEBB} {options} --plot a.svg")] == times


def test_a_single_run_has_no_error_bar(rows):
    (row,) = rows("simulate --rule hebbian --alpha 2 --n 2 --runs 1 --times 1 --plot a.svg")
    assert row["Eg_err"] == "" and row["Eg"] != ""


@pytest.mark.parametrize("options", ["--n 100000000", "--t-max 1e11"])
def test_an_impossible_simulation_is_refused(refusal, options):
    assert any(map(str.isdigit, refusal(f"simulate --rule hebbian --alpha 1 {options}")))


def test_results_do_not_depend_on_threads(cli):
    line = "simulate --rule perceptron --alpha 1 --n 201 --format json --threads"
    assert cli(line, "1").stdout == cli(line, "2").stdout


@pytest.mark.parametrize(
    "options",
    ["-o missing/a.csv", "--plot missing/a.png", "-o .", "-o /proc/a.csv", "--alpha inf,1 --method infinite"],
)
def test_refusals_come_before_any_work(refusal, monkeypatch, options):
    monkeypatch.setattr(engines, "run", lambda *job: pytest.fail("the work started"))
    refusal(f"{HEBB} {options}")
    assert list(Path().iterdir()) == []


def test_a_rule_stays_text_in_a_spreadsheet(rows):
    (row,) = rows("curve --rule -x --alpha inf --times 1")
    assert row["rule"] == "(-x)"
    assert rows(f"curve --rule '{row['rule']}' --alpha inf --times 1")[0]["Q"] == row["Q"]
