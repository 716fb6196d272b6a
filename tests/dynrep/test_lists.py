"""Lists and ranges. In a list of scenarios, one that has no result does not cost the others."""

import csv
import math

import pytest

import dynrep

END = "--rule logistic --mode batch --output-noise 0.2"


@pytest.mark.parametrize(
    ("line", "name", "given", "missing"),
    [
        (f"curve {END} --alpha 4,0.5,8 --times inf", "alpha", {"4.0", "8.0"}, "alpha = 0.5"),
        (f"fields {END} --alpha 0.5,4 --times inf --bins 2", "alpha", {"4.0"}, "alpha = 0.5"),
        ("curve --rule hebbian --alpha 2 --gamma 0,1 --times inf --eta 1,1/(1+t)", "eta", {"1.0"}, "1/(1+t)"),
        ("curve --rule linear --alpha 2 --mode online,batch --times inf", "mode", {"batch"}, "mode = online"),
        ("tune --rule linear --alpha 2,inf --method infinite", "alpha", {"inf"}, "alpha = 2"),
    ],
)
def test_the_others_are_given_and_the_one_is_named(cli, line, name, given, missing):
    result = cli(f"{line} --format csv", code=1)
    assert {row[name] for row in csv.DictReader(result.stdout.splitlines())} == given
    assert result.stderr.splitlines()[-1].startswith("Error: ") and missing in result.stderr.splitlines()[-1]


def test_with_no_result_at_all_it_is_a_refusal(cli, refusal):
    assert "no unique end state" in refusal(f"curve {END} --alpha 0.5 --times inf")
    assert "alpha = 0.25" in cli(f"curve {END} --alpha 0.5,0.25 --times inf", code=2).stderr
    assert "infinite" in refusal(f"curve {END} --alpha 4.0,8 --method auto,infinite")


HEBB = "curve --rule hebbian --alpha 2"


@pytest.mark.parametrize(
    ("options", "column", "values"),
    [
        ("--times 1 --alpha 0.1:0.5:5,inf", "alpha", [0.1, 0.2, 0.3, 0.4, 0.5, math.inf]),
        ("--times 0,1:1e4:5:log", "t", [0, 1, 10, 100, 1000, 10_000]),
        ("--times 1 --r0 0.3:-0.3:7", "r0", [0.3, 0.2, 0.1, 0, -0.1, -0.2, -0.3]),
        ("--times 1 --batch-size 1:4:5:log", "batch_size", [1, 2, 3, 4]),
        ("--times 1 --eta a --let a=1/2:1:2", "let_a", [0.5, 1]),
    ],
)
def test_a_range_is_first_last_and_count(rows, options, column, values):
    assert [float(row[column]) for row in rows(f"{HEBB} {options}")] == values


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1:2", "FIRST:LAST:COUNT"),
        ("1::3", "FIRST:LAST:COUNT"),
        ("1:2:3:ln", "COUNT:log"),
        ("1:2:0.1", "not a step"),
        ("1:2:1e9", "100,000"),
        ("1:inf:3", "finite"),
        ("0:2:3:log", "one side of 0"),
        ("0,5:2:3", "comma"),
    ],
)
def test_a_wrong_range_is_explained(refusal, text, words):
    message = refusal(f"{HEBB} --alpha {text}")
    assert message.startswith("Error: --alpha") and words in message


def test_a_study_takes_ranges():
    settings = {"rule": "hebbian", "alpha": "1:2:3", "gamma": [0, "0.1:10:3:log"], "let.a": "1:2:2"}
    study = dynrep.Study(settings | {"seed": "0:2:3", "times": "1:100:3:log"})
    assert study.axes == {"alpha": [1, 1.5, 2], "gamma": [0, 0.1, 1, 10], "let_a": [1, 2], "seed": [0, 1, 2]}
    assert study.points[0].request.times.tolist() == [1, 10, 100]


def test_rules_and_losses_make_one_list(rows):
    found = rows("curve --rule hebbian,linear --loss '(sign(z) - x)^2/2' --alpha inf --times 1")
    expected = [("hebbian", ""), ("linear", ""), ("", "(sign(z) - x)^2/2")]
    assert [(row["rule"], row["loss"]) for row in found] == expected
    assert float(found[1]["Eg"]) == pytest.approx(float(found[2]["Eg"]))
    study = dynrep.Study({"rule": ["hebbian", "linear"], "loss": expected[2][1], "alpha": 1})
    assert [(point.scenario.rule or "", point.scenario.loss or "") for point in study.points] == expected


def test_a_list_that_is_no_decimal_needs_no_note(cli):
    assert cli(f"{HEBB} --times 1 --alpha 1,10").stderr == ""
    assert "1 and 5" in cli(f"{HEBB} --times 1 --alpha 1,5").stderr
