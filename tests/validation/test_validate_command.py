"""`dynrep validate`: its table, its exit codes and its reports."""

import base64
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from dynrep.cli import main
from dynrep.theory import Scenario
from dynrep.validation import suite
from dynrep.validation.framework.check import Check
from dynrep.validation.framework.evidence import Comparison

SMALL = ["--n", "1024", "--runs", "16", "--times", "0,1,2", "--threads", "1"]


def validate(*arguments):
    return CliRunner().invoke(main, ["validate", *map(str, arguments)], catch_exceptions=False)


def read_strictly(path):
    return json.loads(path.read_text(), parse_constant=pytest.fail)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def broken_suite(monkeypatch):
    def raises(lab):
        raise RuntimeError("<script>alert(1)</script>")

    def wrong(lab):
        yield Comparison("x <b> $z", "Eg", [0.3, 0.2], [0.3, 0.25], 0.01, at=[1, 2])
        yield Comparison("lost", "Et", 0.3, float("nan"), 0.01)

    def right(lab):
        yield Comparison("fine", "Q", 1.0, 1.0, 0.01)

    checks = [Check(f"toy/{gather.__name__}", "a < b", "why", gather) for gather in (raises, wrong, right)]
    monkeypatch.setattr(suite, "SUITE", checks)


def test_a_failure_is_a_row_and_exit_1_and_the_rest_still_runs(broken_suite, tmp_path):
    result = validate("--report", tmp_path / "report.json")
    assert result.exit_code == 1
    assert "toy/raises failed: RuntimeError" in result.stdout
    assert "1 passed, 2 failed" in result.stdout
    report = read_strictly(tmp_path / "report.json")
    assert not report["passed"]
    assert [check["verdict"] for check in report["checks"]] == ["FAIL", "FAIL", "pass"]


def test_text_in_the_page_stays_text(broken_suite, tmp_path):
    assert validate("--report", tmp_path / "report.html").exit_code == 1
    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags
    assert "<script>alert(1)</script>" in page.text
    assert "x <b> $z" in page.text


def test_the_page_needs_no_other_file_and_has_a_plot_for_each_check(tmp_path):
    only = "symbolic/gaussian-ansatz,table/hebbian,known/power-laws"
    assert validate("--quick", "--only", only, "--seed", 17, "--report", tmp_path / "r.html").exit_code == 0
    page = Page(tmp_path / "r.html")
    pictures = [link for link in page.links if not link.startswith("#")]
    assert len(pictures) == 3
    for picture in pictures:
        content = base64.b64decode(picture.removeprefix("data:image/svg+xml;base64,"), validate=True)
        assert ElementTree.fromstring(content).tag.endswith("svg")
    for words in "Seed 17", "numba", "Claim.", "Tolerance.", "Expected", "Observed":
        assert words in page.text


def test_a_scenario_gets_every_method_that_applies(tmp_path):
    result = validate("--rule", "hebbian", "--alpha", 1, *SMALL, "--report", tmp_path / "r.json")
    assert result.exit_code == 0, result.stdout
    report = read_strictly(tmp_path / "r.json")
    closures = ("replica", "annealed", "gaussian", "large-alpha")
    assert {check["name"]: check["verdict"] for check in report["checks"]} == {
        "exact/hebbian": "pass",
        "exact/dmft": "pass",
        **{f"converged/{method}": "pass" for method in closures},
        **{f"distance/{method}": "measured" for method in closures},
    }
    assert report["settings"] == {"n": 1024, "runs": 16, "tol": 1e-3, "seed": 0}
    points = report["checks"][0]["points"]
    assert {point["at"] for point in points} == {0, 1, 2}
    assert all(abs(point["observed"] - point["expected"]) <= point["tolerance"] for point in points)


def test_a_list_checks_each_scenario_and_closures_leave_other_orders_alone():
    result = validate("--rule", "linear", "--alpha", 1, "--eta", 0.5, "--order", "shuffled,cyclic", *SMALL)
    assert result.exit_code == 0, result.stdout
    assert "2 passed, 0 failed" in result.stdout


def test_a_verdict_does_not_depend_on_the_other_checks():
    scenario = Scenario(rule="hebbian", alpha=1, order="cyclic")
    alone, together = (suite.validate(scenario, n=1024, runs=8, only=only) for only in ("exact/hebbian", ()))
    assert alone.results[0].points == together.results[0].points


def test_progress_only_rises_and_ends_at_1():
    seen = []
    suite.validate(Scenario(rule="hebbian", alpha=1, order="cyclic"), n=1024, runs=8, progress=seen.append)
    assert seen == sorted(seen)
    assert 0 <= seen[0] < 0.5
    assert seen[-1] == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--only limts", "limit"),
        ("--n 2000", "give a scenario"),
        ("--alpha 2", "rule"),
        ("--seed -1", "--seed"),
        ("--report report.txt", ".html"),
        ("--report missing/report.html", "no folder"),
        ("--rule linear --alpha 2 --runs 1", "--runs"),
        ("--rule linear --alpha 2 --n 100", "--n"),
        ("--rule linear --alpha 2 --mode batch --times inf", "cannot reach t = inf"),
        ("--rule linear --alpha 2 --adaptive", "no theory covers"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(arguments, words):
    result = validate(*arguments.split())
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert words in result.stderr
