"""The formats are kept for ever. The samples are from format 1: never rewrite them, only add more."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dynrep

SAMPLES = Path(__file__).with_name("samples")
SCENARIO = "--rule hebbian --alpha 2 --gamma 0.5 --output-noise 0.2"
COMMANDS = {
    "curves": f"compare {SCENARIO} --method auto,gaussian --times 0,1 --n 50 --runs 1",
    "end": f"curve {SCENARIO} --times inf",
    "fields": "fields --rule hebbian --alpha 1 --q0 0 --points 2 --method simulation --n 4 --runs 1 --bins 2",
    "trajectories": f"trajectory {SCENARIO} --n 2 --t-max 2",
    "tunings": f"tune {SCENARIO}",
}


def keys(value, path=""):
    """Every path through a document that the format promises."""
    if isinstance(value, list):
        return {key for item in value for key in keys(item, path)}
    if isinstance(value, dict) and not path.endswith("details"):
        return {key for name, item in value.items() for key in keys(item, f"{path}/{name}")}
    return {path}


@pytest.mark.parametrize("name", COMMANDS)
def test_todays_output_extends_the_stored_samples(cli, name):
    stored = (SAMPLES / f"{name}.csv").read_text().splitlines()[0]
    assert cli(f"{COMMANDS[name]} --format csv").stdout.startswith(stored)
    today = json.loads(cli(f"{COMMANDS[name]} --format json").stdout, parse_constant=pytest.fail)
    assert keys(json.loads((SAMPLES / f"{name}.json").read_text())) <= keys(today)


@pytest.mark.parametrize("name", ["curves", "end", "fields", "tunings"])
def test_a_stored_json_gives_the_stored_csv_as_a_frame(name):
    stored, frame = (
        pd.read_csv(SAMPLES / f"{name}.csv"),
        dynrep.to_pandas(dynrep.load(SAMPLES / f"{name}.json")),
    )
    assert frame.columns.tolist()[: stored.shape[1]] == stored.columns.tolist()
    assert frame.t.tolist() == pytest.approx(stored.t.tolist())


def test_what_does_not_exist_and_what_is_infinite():
    exact, approximate, simulated = dynrep.load(SAMPLES / "curves.json")
    assert exact.scenario == dynrep.Scenario(rule="hebbian", alpha=2, gamma=0.5, output_noise=0.2)
    assert np.isnan(simulated.Eg_err).all() and simulated.q is None and not approximate.exact
    assert dynrep.load(SAMPLES / "end.json")[0].t.tolist() == [math.inf]
    last = list(csv.DictReader((SAMPLES / "curves.csv").read_text().splitlines()))[-1]
    assert (last["method"], last["loss"], last["Eg_err"], last["q"]) == ("simulation", "", "", "")


def test_a_round_trip_keeps_everything(tmp_path):
    scenario = dynrep.Scenario(loss="(sign(z) - x)^2/2", alpha=2, eta="1/(1+t)")
    curve = dynrep.solve(scenario, [1, 2], tol=0.01, two_time=True)
    dynrep.save(curve, tmp_path / "a.json")
    (loaded,) = dynrep.load(tmp_path / "a.json")
    np.testing.assert_equal(vars(loaded.two_time), vars(curve.two_time))
    np.testing.assert_equal(vars(loaded) | {"two_time": None}, vars(curve) | {"two_time": None})


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("rule,loss", "not a JSON result"),
        ("[]", "not a JSON result"),
        ('{"format_version": 2}', "newer dynrep"),
    ],
)
def test_other_files_are_refused(tmp_path, content, words):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(dynrep.InputError, match=words):
        dynrep.load(tmp_path / "a.json")
