"""In a list of scenarios, one that has no result does not cost the others."""

import csv

import pytest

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
