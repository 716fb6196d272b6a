"""Data as people save it gives the same examples, or a message that names the cause."""

import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from dynrep.theory import InputError, Scenario, compile_model, metric_of
from dynrep.theory.data import tables

X = np.random.default_rng(0).normal([0, 10, -3], [1, 5, 0.1], (30, 3)).round(2)
KINDS = np.array(["cat", "dog", "emu"] * 10)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"]).assign(kind=KINDS)
TEXT = FRAME.to_csv(index=False, lineterminator="\n")
HEAD, FIRST, *REST = TEXT.splitlines()
BODY = "\n".join(REST)


def scenario(data, target="kind", positive="cat", **more):
    return Scenario(rule="logistic", alpha=1, data=data, target=target, positive=positive, **more)


def saved(folder, content, name="pets.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def examples(*arguments, **more):
    return compile_model(scenario(*arguments, **more)).data


SAME = {
    "plain": TEXT,
    "byte-order mark": "\ufeff" + TEXT,
    "windows lines": TEXT.replace("\n", "\r\n"),
    "old mac lines": TEXT.replace("\n", "\r"),
    "semicolons": TEXT.replace(",", ";"),
    "tabs": TEXT.replace(",", "\t"),
    "spaces after commas": TEXT.replace(",", ", "),
    "spaces around labels": TEXT.replace("cat", " cat "),
    "capitals in headings": TEXT.replace(HEAD, HEAD.upper()),
    "quoted cells": FRAME.to_csv(index=False, quoting=1),
    "names of rows": FRAME.to_csv(),
    "trailing commas": TEXT.replace("\n", ",\n"),
    "empty lines": f"\n{HEAD}\n\n{FIRST}\n,,,\n  \n{BODY}\n\n\n",
    "a constant column": FRAME.assign(one=1).to_csv(index=False),
    "the target first": FRAME[["kind", "a", "b", "c"]].to_csv(index=False),
}


@pytest.mark.parametrize("form", SAME)
def test_forms_of_a_file_give_the_same_examples(form, tmp_path):
    path = saved(tmp_path, SAME[form])
    assert scenario(path).data.digest == scenario(FRAME).data.digest
    assert examples(path).labels.tolist() == [1, -1, -1] * 10


def test_every_kind_of_source_gives_the_same_examples(tmp_path):
    np.savez(tmp_path / "pets.npz", X=X, y=KINDS)
    codes = np.arange(30) % 3
    sources = [
        scenario(str(saved(tmp_path, TEXT.replace(",", "\t"), "pets.TSV"))),
        scenario(tmp_path / "pets.npz", None),
        scenario((X, KINDS), None),
        scenario((X.tolist(), KINDS.astype(bytes)), None),
        scenario(X.reshape(30, 3, 1), KINDS),
        scenario(FRAME[["a", "b", "c"]], FRAME.kind),
        scenario(FRAME.convert_dtypes().astype({"kind": "category"})),
        scenario({"inputs": X, "kind": KINDS}),
        scenario(np.column_stack([X, codes]), 3, 0),
        scenario((X, codes == 0), None, None),
    ]
    assert {(one.data.shape, one.data.digest) for one in sources} == {((30, 3), scenario(FRAME).data.digest)}


REFUSED = {
    "row 1 of column 'b' is empty": f"{HEAD}\n1,,3,cat\n{BODY}",
    "row 1 of column 'b' is empty or marked as missing": f"{HEAD}\n1,NA,3,cat\n{BODY}",
    "row 30 of column 'c' is empty": f"{HEAD}\n{BODY}\n1,2",
    "row 1 of column 'kind' is empty": f"{HEAD}\ncm,kg,s,\n{BODY}",
    "row 1 of column 'a' holds inf": f"{HEAD}\ninf,2,3,cat\n{BODY}",
    "row 1 of column 'c' holds the text '#DIV/0!'": f"{HEAD}\n1,2,#DIV/0!,cat\n{BODY}",
    "column 'note' holds the text 'seen'; remove": FRAME.assign(note="seen").to_csv(index=False),
    "holds the text '1,065.0'; write numbers plainly": f'{HEAD}\n"1,065.0",2,3,cat\n{BODY}',
    "with a decimal point": FRAME.to_csv(index=False, sep=";", decimal=","),
    "its first line names the columns 'Report'": f"Report,,,\n{TEXT}",
    "more cells than its first line, 'sep=,'": f"sep=,\n{TEXT}",
    "Expected 4 fields in line 32, saw 5": f"{TEXT}1,2,3,cat,5\n",
    "holds numbers; it must name the columns": pd.DataFrame(X).to_csv(index=False, header=False),
    "no column 'kind'; did you mean 'kinds'": TEXT.replace("kind", "kinds"),
    "two columns are named 'kind'": TEXT.replace("c,kind", "kind,kind", 1),
    "has 0 rows, and at least 20": HEAD,
    "has 19 rows": FRAME[:19].to_csv(index=False),
    "No columns": "",
    "not UTF-8": TEXT.encode("utf-16"),
    "column 'kind' has only one class, 'cat'": FRAME.assign(kind="cat").to_csv(index=False),
    "no label 'cat'; it has 'Katze', 'dog', 'emu'": TEXT.replace("cat", "Katze"),
    "no column that varies": FRAME.assign(a=1, b=2, c=3).to_csv(index=False),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_faulty_file_is_refused_with_its_cause(message, tmp_path):
    with pytest.raises(InputError, match=re.escape(message)):
        scenario(saved(tmp_path, REFUSED[message]))


@pytest.mark.parametrize(
    ("message", "settings"),
    [
        ("target: missing", {"target": None}),
        ("positive: missing.*3 classes", {"positive": None}),
        ("names every label", {"positive": "[cat,dog,emu]"}),
        ("positive: expected a label", {"positive": []}),
        ("'y' has 29 rows, but 'X' has 30", {"data": X, "target": KINDS[1:]}),
        ("two columns are named 'a'", {"data": FRAME.rename(columns={"b": "a"})}),
        ("column 'day' holds the text", {"data": FRAME.assign(day=pd.date_range("2020", periods=30))}),
        (
            "row 2 of column 'y' holds the text '[?]'",
            {"data": X, "target": [1, "?", *range(28)], "positive": None},
        ),
        ("column 'a' holds the text '.1, 2.'", {"data": FRAME.assign(a=[[1, 2]] * 30)}),
        ("column 'a' holds the text", {"data": FRAME.assign(a=1j)}),
        ("no column 'kind'", {"data": pd.DataFrame({"x": []})}),
        ("has 0 rows", {"data": FRAME[:0]}),
        ("no column 'kind'", {"data": {}}),
        ("expected a file's name", {"data": 3}),
        ("cannot read 'absent.csv'", {"data": "absent.csv"}),
        ("'.' is not a file", {"data": "."}),
        ("ends in .csv", {"data": __file__}),
        ("output_noise: data brings its own", {"output_noise": 0.1}),
        ("teacher: data brings its own", {"teacher": "y^2"}),
        ("spectrum: data brings its own", {"spectrum": "k"}),
        ("target: it describes a data set", {"data": None}),
    ],
)
def test_faulty_settings_are_refused(message, settings):
    with pytest.raises(InputError, match=message):
        scenario(**{"data": FRAME} | settings)


def test_an_archive_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "objects.npz", X=X, y=KINDS.astype(object))
    for path in tmp_path / "objects.npz", saved(tmp_path, pickle.dumps(X), "pickle.npz"):
        with pytest.raises(InputError, match="cannot read"):
            scenario(path, None)


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [("MAX_BYTES", 5000, "MB"), ("MAX_CELLS", 1000, "1,000 cells"), ("MAX_COLUMNS", 3, "4 columns")],
)
def test_data_past_a_limit_is_refused(limit, value, message, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, limit, value)
    np.savez_compressed(tmp_path / "zeros.npz", X=np.zeros((300, 4)))
    for path in saved(tmp_path, TEXT + 10 * f"{BODY}\n"), tmp_path / "zeros.npz":
        with pytest.raises(InputError, match=message):
            scenario(path)


def test_the_labels_decide_the_task():
    two = scenario(X, np.arange(30) % 2 + 3, None)
    assert compile_model(two).data.labels.tolist() == [-1, 1] * 15
    numbers = scenario(FRAME.drop(columns="kind"), "b", None)
    assert compile_model(numbers).data.labels.tolist() == X[:, 1].tolist()
    assert (metric_of(two).name, metric_of(numbers).name) == ("sign", "square")
    spellings = {scenario(X, np.arange(30) % 3, p) for p in ("[2, 0]", [0, 2.0], np.array([2, 0]), "[0.0,2]")}
    assert [one.positive for one in spellings] == ["[0,2]"]
    with_comma = scenario(X, np.where(KINDS == "cat", "cat, wild", KINDS), ["cat, wild"])
    assert with_comma.replace(alpha=2).data.digest == scenario(FRAME).data.digest


def test_columns_are_centred_and_scaled():
    centred = X - X.mean(axis=0)
    assert examples(FRAME).inputs == pytest.approx(centred / np.sqrt(X.var(axis=0).mean()))
    assert examples(FRAME, standardize=True).inputs == pytest.approx(centred / X.std(axis=0))


def test_a_scenario_keeps_its_rows_and_a_new_one_sees_changes(tmp_path):
    frame, path = FRAME.copy(), saved(tmp_path, TEXT)
    before = [scenario(frame), scenario(path)]
    frame.loc[0, "a"] = 7.0
    saved(tmp_path, frame.to_csv(index=False))
    assert scenario(frame).data.digest == scenario(path).data.digest != before[0].data.digest
    for one in before:
        other_side = pickle.loads(pickle.dumps(one)).replace(positive="dog")
        assert other_side.data.digest == scenario(FRAME, positive="dog").data.digest


def test_scenarios_share_one_copy_of_equal_rows():
    first = scenario(FRAME)
    for other in scenario(FRAME.copy(), positive="dog"), pickle.loads(pickle.dumps(first)):
        assert other.data.table is first.data.table
    assert scenario(FRAME.rename(columns={"a": "d"})).data.table is not first.data.table


def test_pandas_is_not_loaded_without_data():
    code = "import sys, dynrep; dynrep.Scenario(rule='hebbian', alpha=1); sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
