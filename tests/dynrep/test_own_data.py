"""A data set in studies and in stored results. Only simulations run here, since they are quick."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dynrep

INPUTS = np.random.default_rng(0).standard_normal((120, 8))
TABLE = pd.DataFrame(INPUTS).add_prefix("x").assign(label=np.digitize(INPUTS[:, 0], [-0.5, 0.5]) - 1)
SETTINGS = {"rule": "hebbian", "target": "label", "positive": -1, "method": "simulation", "times": [1]}
STUDY = (
    'rule = "hebbian"\ndata = "my.csv"\ntarget = "label"\npositive = 1\nalpha = [1, 2]\nmethod = "simulation"'
)


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_a_result_loads_without_its_data(cli, name):
    TABLE.to_csv("my.csv", index=False)
    line = "simulate --data my.csv --target label --positive -1 --standardize --rule hebbian --alpha 2"
    cli(line, "-o", name)
    scenario = dynrep.Scenario(
        data="my.csv", target="label", positive=-1, standardize=True, rule="hebbian", alpha=2
    )
    Path("my.csv").unlink()
    (curve,) = dynrep.load(name)
    assert curve.scenario == scenario and "my.csv" in dynrep.plot(curve).get_suptitle()


def test_a_study_finds_its_data_beside_it_and_notices_a_change(cli, refusal):
    Path("folder").mkdir()
    Path("folder/study.toml").write_text(STUDY)
    TABLE.to_csv("folder/my.csv", index=False)
    line = "sweep folder/study.toml -o out --threads 1"
    assert "0 failed" in cli(line).stderr and "2 from an earlier run" in cli(line).stderr
    assert set(pd.read_csv("out/results.csv").n) == {8}
    TABLE[1:].to_csv("folder/my.csv", index=False)
    assert "other data" in refusal(line)


def test_a_frame_is_one_value_of_a_study(tmp_path):
    result = dynrep.sweep(SETTINGS | {"data": TABLE, "alpha": [1, 2]})
    assert list(result.study.axes) == ["alpha"] and not result.failures
    assert dynrep.Study(SETTINGS | {"data": INPUTS, "target": TABLE.label, "alpha": 1}).axes == {}
    dynrep.save(result, tmp_path / "a.json")
    assert str(INPUTS[0, 0])[:8] not in (tmp_path / "a.json").read_text()
    pd.testing.assert_frame_equal(dynrep.load(tmp_path / "a.json")[0].to_pandas(), result.to_pandas())


def test_a_bare_list_of_labels_gets_a_note(cli):
    TABLE.to_csv("my.csv", index=False)
    told = cli(
        "simulate --data my.csv --target label --positive 0,1 --rule hebbian --alpha 1 --times 1"
    ).stderr
    assert '--positive "[0,1]"' in told and "0.1" not in told
    study = dynrep.Study(SETTINGS | {"data": TABLE, "alpha": 1, "positive": [0, 1]})
    assert 'positive = "[0,1]"' in study.notes[0]
