"""The tables that the commands print for people."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from dynrep.theory import SIMULATION, Curve, Fields, Row, scenario_columns, to_table

from .rows import trajectory_summary

if TYPE_CHECKING:
    from dynrep.simulate import Trajectory

_BY_LABEL = {"P+": ("plus",), "P-": ("minus",)}
_TOGETHER = {"P": ("plus", "minus")}


def curve_table(curves: Sequence[Curve]) -> str:
    return to_table([row for curve in curves for row in curve.brief_rows()])


def gap_table(curves: Sequence[Curve]) -> str:
    """For each theory and error: the last values, and the widest gap to the simulation of its scenario."""
    simulations = {curve.scenario: curve for curve in curves if curve.method == SIMULATION}
    rows = [
        _gap(curve, simulations[curve.scenario], name)
        for curve in curves
        if curve.method != SIMULATION and curve.scenario in simulations
        for name in curve.distinct_errors
    ]
    if not rows:
        return curve_table(curves)
    return to_table(rows, ["A gap is theory minus simulation; std err is the simulation's, at that time."])


def _gap(theory: Curve, simulation: Curve, name: str) -> Row:
    count = min(theory.count, simulation.count)  # one side may have diverged
    predicted, measured = theory.values[name][:count], simulation.values[name][:count]
    widest = int(np.argmax(np.abs(predicted - measured)))
    numbers = {
        "last t": theory.t[count - 1],
        "theory": predicted[-1],
        "simulation": measured[-1],
        "widest gap": predicted[widest] - measured[widest],
        "at t": theory.t[widest],
        "std err": simulation.errors[name][widest],
    }
    known = {column: None if np.isnan(value) else float(value) for column, value in numbers.items()}
    return theory.identity | simulation.size | {"": name} | known


def field_table(results: Sequence[Fields]) -> str:
    """For each time: the mass, mean and spread of P+ and P-, or of P in a regression, and the atoms."""
    rows = []
    for fields in results:
        for k, t in enumerate(fields.curve.t.tolist()):
            atoms, edges = [atom for atom in fields.atoms if atom.t == t], fields.edges[k]
            x = np.concatenate([fields.x[k], [atom.x for atom in atoms]])
            for sign, sides in (_BY_LABEL if fields.curve.metric.sign_only else _TOGETHER).items():
                at_points = [sum(getattr(atom, side) for side in sides) for atom in atoms]
                density = sum(getattr(fields, side)[k] for side in sides)
                mass = np.concatenate([density * np.diff(edges), at_points])
                if mass.sum() > 0:
                    mean = np.average(x, weights=mass)
                    spread = np.sqrt(np.average((x - mean) ** 2, weights=mass))
                    listed = [f"{m:.4g} at x = {a.x:.4g}" for m, a in zip(at_points, atoms, strict=True) if m]
                    moments = {"mass": float(mass.sum()), "mean": float(mean), "sd": float(spread)}
                    place = fields.curve.identity | {"t": t, "": sign}
                    rows.append(place | moments | {"atoms": "; ".join(listed) or None})
    return to_table(rows)


def trajectory_table(runs: Sequence["Trajectory"]) -> str:
    rows = [
        scenario_columns(one.scenario) | trajectory_summary(one) | {"last loss": one.loss[-1]} for one in runs
    ]
    return to_table(rows)
