"""Hidden units, whose settings and results are vectors and matrices, through each interface."""

import dataclasses

import numpy as np
import pytest

import dynrep

LINE = "curve --rule square --alpha inf --hidden 2"
TRAINED = dynrep.Scenario(
    rule="square", alpha="inf", hidden=2, teacher_hidden=3, a0=[1, -0.5], head_eta=1, bias_eta=1
)


@pytest.fixture(scope="module")
def curve():
    return dynrep.solve(TRAINED, [0, 1, 2])


def test_a_matrix_is_one_value_of_a_list(cli, rows):
    found = rows(f"{LINE} --times 0 --a0 [1,-1],[2,1] --q0 [[1,0],[0,2]]")
    assert [(row["a0"], row["Q"], float(row["Q_2_2"])) for row in found] == [
        ("[1,-1]", "", pytest.approx(2)),
        ("[2,1]", "", pytest.approx(2)),
    ]
    assert 'write --a0 "[1,-1]"' in cli(f"{LINE} --times 0 --a0 1,-1").stderr


def test_the_default_start_is_reported(cli):
    told = cli(f"{LINE} --times 0 -o a.json").stderr
    (loaded,) = dynrep.load("a.json")
    assert "r0" in loaded.notes[0] and loaded.notes[0] in told
    assert all(f"{overlap:.3g}" in told for overlap in loaded.R[0].diagonal())


def test_a_note_that_holds_for_every_curve_is_told_once(cli):
    assert cli(f"{LINE} --times 0 --eta 0.5,1").stderr.startswith("Note: r0 was not given")
    told = cli(f"{LINE} --times 0 --eta 0.5,1 --hidden 2,3").stderr.splitlines()
    assert len(told) == 4 and "eta = 1, hidden = 3: r0" in told[-1]


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_a_file_keeps_every_entry(curve, name, tmp_path):
    dynrep.save(curve, tmp_path / name)
    (loaded,) = dynrep.load(tmp_path / name)
    assert loaded.scenario == TRAINED
    assert [array.shape for array in (loaded.Q, loaded.R, loaded.a, loaded.b)] == [
        (3, 2, 2),
        (3, 2, 3),
        (3, 2),
        (3, 2),
    ]
    np.testing.assert_equal((loaded.values, loaded.errors), (curve.values, curve.errors))


def test_the_entries_are_the_last_columns(curve):
    frame = dynrep.to_pandas(curve)
    assert (
        frame.R_2_3.tolist() == curve.R[:, 1, 2].tolist()
        and frame.a_2_err.tolist() == curve.a_err[:, 1].tolist()
    )
    assert frame.Q.isna().all() and "a" not in frame
    assert len(frame.loc[:, "Q_1_1":].columns) == 2 * (4 + 6 + 2 + 2)


def test_the_table_of_many_units_is_a_summary(curve):
    same = np.tile(np.eye(32), (3, 1, 1))
    arrays = {"Q": 2 * same + 0.5, "R": 0.1 - same[:, ::-1], "a": np.full((3, 32), -3.0)}
    scenario = dynrep.Scenario(rule="square", alpha=1, hidden=32, q0=np.eye(32) + 0.25)
    large = dataclasses.replace(curve, scenario=scenario, values=curve.values | arrays, notes=())
    row = large.brief_rows()[0]
    summary = [row[name] for name in ("Q_diag", "Q_off", "R_best", "R_rest", "a_rms")]
    assert summary == pytest.approx([2.5, 0.5, 0.9, 0.1, 3])
    assert max(map(len, repr(large).splitlines())) < 170 and "R_best is the mean" in repr(large)


def test_the_plot_has_logarithmic_errors_beside_the_overlaps(curve):
    errors, overlaps = dynrep.plot(curve).axes
    assert (errors.get_yscale(), overlaps.get_yscale()) == ("log", "linear")
    drawn = sorted(line.get_ydata()[-1] for line in overlaps.lines)
    assert drawn == sorted(curve.R[-1].flat) and overlaps.get_ylabel().startswith("$R_{in}$")
    assert [len(axes.lines) for axes in dynrep.plot(curve, show="Q,a,b").axes] == [3, 2, 2]


def test_a_sweep_over_sizes_gives_whole_matrices():
    result = dynrep.sweep({"rule": "square", "alpha": "inf", "hidden": [1, 2, 3], "times": [1, 2]})
    overlaps = result.to_xarray().R_in.sel(hidden=2, t=2)
    assert overlaps.dims == ("unit", "field") and overlaps.sel(unit=3).isnull().all()
    assert overlaps.values[:2, :2].tolist() == result.curves[1].R[1].tolist()
    assert result.plot(show="Eg,R").axes[0].get_xlabel() == "K"


def test_a_study_takes_a_vector_as_text():
    study = {"rule": "square", "alpha": "inf", "hidden": 2}
    assert dynrep.Study(study | {"a0": ["[1,-1]", "[1,2]"]}).notes == []
    assert 'a0 = "[1,-1]"' in dynrep.Study(study | {"a0": [1, -1]}).notes[0]
    with pytest.raises(dynrep.InputError, match="as text"):
        dynrep.Study(study | {"q0": [[1, 0], [0, 2]]})


def test_tune_finds_a_networks_rate():
    scenario = dynrep.Scenario(rule="square", alpha="inf", hidden=2)
    tuning = dynrep.tune(scenario, "eta", t_max=20)
    others = [dynrep.solve(scenario.replace(eta=factor * tuning.best["eta"]), 20) for factor in (0.8, 1.25)]
    assert tuning.R.shape == (1, 2, 2) and tuning.Eg[0] < min(other.Eg[0] for other in others)


def test_fields_are_those_of_the_output():
    fields = dynrep.fields(TRAINED.replace(a0=[10, -5]), 0)
    mass = (fields.plus + fields.minus) * np.diff(fields.edges)
    # Two nearly independent erf units with Q = 1 have a mean square of 1/3 each.
    assert (mass * fields.x**2).sum() == pytest.approx(125 / 3, rel=0.02) and (mass > 0).sum() > 80
