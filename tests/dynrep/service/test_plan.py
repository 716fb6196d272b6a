"""What the page is made from: its controls, its examples, and the plan of jobs for a view."""

import json
import re
import shlex
from importlib.resources import files

import numpy as np
import pytest

import dynrep
from dynrep import engines
from dynrep.service.jobs import read_job
from dynrep.service.limits import Limits
from dynrep.service.page.examples import EXAMPLES, START
from dynrep.settings import SETTINGS
from dynrep.theory import DATA_SETTINGS


def planned(client, **view):
    return client.post("/plan", json=START | view).json()


def test_every_setting_has_a_control_but_those_of_files(client):
    names = set(re.findall(r'name="(\w+)" form="controls"', client.get("/").text))
    assert names & SETTINGS.keys() == SETTINGS.keys() - {*DATA_SETTINGS, "threads"}


def test_the_charts_come_from_the_installed_package(client):
    library = re.search(r'src="(plotly[^"]*)"', client.get("/").text)[1]
    assert client.get(library).content == files("plotly").joinpath("package_data/plotly.min.js").read_bytes()


def test_the_first_view_has_the_defaults_of_the_command_line(cli, client):
    plan = planned(client)
    assert plan["command"] == "dynrep curve --rule perceptron --alpha 1 --plot curves.png"
    assert (plan["accuracy"], plan["method"]) == ({}, "auto")
    assert [case["scenario"] for case in plan["cases"]] == [{"rule": "perceptron", "alpha": 1}]
    (curve,) = json.loads(cli("curve --rule hebbian --alpha 1 --format json").stdout)["curves"]
    assert plan["times"] == curve["t"] == plan["line_times"][::2]


def test_the_command_gives_the_same_scenarios(cli, client):
    view = {"rule": "a*sign(z)*(x*z < 1)", "let": "a=1,2", "alpha": "inf", "spherical": "true", "t_max": "1"}
    plan = planned(client, **view, log="y", show="Eg")
    curves = json.loads(cli(shlex.join(shlex.split(plan["command"])[1:]), "--format", "json").stdout)[
        "curves"
    ]
    assert [case["label"] for case in plan["cases"]] == ["a = 1", "a = 2"]
    for case, curve in zip(plan["cases"], curves, strict=True):
        assert dynrep.Scenario(**case["scenario"]) == dynrep.Scenario(**curve["scenario"])


def test_a_single_time_is_drawn_against_the_setting_that_varies(client):
    plan = planned(client, alpha="1:3:3", gamma="0.1,0.2", times="5")
    assert plan["against"] == "α" and [case["at"] for case in plan["cases"]] == [1, 1, 2, 2, 3, 3]
    assert {case["label"] for case in plan["cases"]} == {"γ = 0.1", "γ = 0.2"}
    assert planned(client, rule="linear,hinge", times="5")["against"] == "rule"


def test_logarithmic_times_are_subdivided_evenly(client):
    times = planned(client, times="1:100:3:log")["line_times"]
    np.testing.assert_allclose(times, np.geomspace(1, 100, 51))


@pytest.mark.parametrize(
    ("view", "words"),
    [
        ({"alpha": "1:2:8"}, "curves must be at most 7"),
        ({"alpha": "1:2:300", "gamma": "0:1:300", "times": "1"}, "the limit is 60"),
        ({"let": ",".join(f"c{k}=0:1:100000" for k in range(3000))}, "ranges must be at most"),
        ({"points": "5000"}, "times must be at most"),
        ({"method": "dmft,replica"}, "methods"),
        ({"threads": "9"}, "unknown setting"),
        ({"log": "z"}, "log: expected"),
        ({"alpha": 1}, "texts"),
        ({"rule": "sign(z"}, "rule: "),
    ],
)
def test_a_view_is_refused(client, view, words):
    assert words in planned(client, **view)["detail"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_covered_and_within_the_limits(client, name):
    plan = planned(client, **EXAMPLES[name])
    jobs = [("auto", plan["line_times"])] + [("simulation", plan["times"])] * ("inf" not in plan["times"])
    for method, times in jobs:
        for case in plan["cases"]:
            body = {"scenario": case["scenario"], "method": method, "times": times} | plan["accuracy"]
            job = read_job(plan["kind"], body, Limits())
            engines.check(job.scenario, job.method, job.request)
