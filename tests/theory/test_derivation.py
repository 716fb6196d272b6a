import json
import shutil
import subprocess

import numpy as np
import pytest

from dynrep.solvers import solve
from dynrep.theory import RULES, Scenario, derive, laws

TYPED = ["z - x", "clip(z - x, -1, 1)", "theta(z)*theta(-x)", "0"]


def module_of(rule):
    namespace = {"__name__": "__main__"}
    exec(derive(rule).render("python"), namespace)
    return namespace


def test_the_laws_are_the_papers():
    Q, R, V, W, Z, eta, gamma = 1.3, 0.4, -0.2, 0.7, 0.6, 0.5, 0.1
    drift = 2 * eta * (V - gamma * Q), eta * (W - gamma * R)
    assert laws(batch=True)(Q, R, V, W, Z, eta, gamma) == pytest.approx(drift)
    assert laws(batch=False)(Q, R, V, W, Z, eta, gamma) == pytest.approx((drift[0] + eta**2 * Z, drift[1]))


@pytest.mark.parametrize("rule", [*RULES, *TYPED])
def test_printed_averages_match_sampling(rule, capsys):
    module, (Q, R, flip, Sigma), count = module_of(rule), (1.7, 0.9, 0.15, 0.6), 400_000
    assert "dQ/dt" in capsys.readouterr().out
    rng = np.random.default_rng(0)
    y, across, noise = rng.standard_normal((3, count))
    x, z = R * y + np.sqrt(Q - R**2) * across, (y + Sigma * noise) * np.where(rng.random(count) < flip, -1, 1)
    samples = np.array([x, y, module["G"](x, z) + 0 * x]) * module["G"](x, z)
    gap = np.abs(samples.mean(axis=1) - module["infinite_averages"](Q, R, flip, Sigma))
    assert np.all(gap <= 5 * samples.std(axis=1) / np.sqrt(count))


@pytest.mark.parametrize("mode", ["online", "batch"])
@pytest.mark.parametrize("gamma", [0, 1e-12, 0.3])
def test_the_printed_hebbian_solution_is_the_solvers(mode, gamma):
    settings = {"alpha": 2, "eta": 0.7, "output_noise": 0.1, "weight_noise": 0.4, "q0": 2, "r0": -0.5}
    curve = solve(Scenario(rule="2*sgn(z)", mode=mode, gamma=gamma, **settings), [0, 1, 6])
    printed = module_of("2*sgn(z)")[f"hebbian_{mode}"](curve.t, 2, -0.5, 2, 0.7, gamma, 0.1, 0.4)
    np.testing.assert_allclose(printed, [curve.Q, curve.R], rtol=1e-10)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("rule", [*RULES, *TYPED])
def test_the_latex_compiles(rule, tmp_path):
    (tmp_path / "laws.tex").write_text(derive(rule).render("latex"))
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "laws.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout


def test_the_json_names_what_was_found():
    found = json.loads(json.dumps(derive(loss="max(0, 1 - x*sign(z))").as_dict()))
    assert found["properties"]["breakpoints_for_negative_z"] == ["-1"]
    assert [equation["name"] for equation in found["sections"][1]["equations"]] == ["dQ/dt", "dR/dt"]
