"""Results as strict JSON documents, and back. docs/formats.md is the specification."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from dynrep.theory import OBSERVABLES, Array, Atom, Curve, Fields, InputError, Scenario, TwoTime

from .. import __version__
from .rows import trajectory_summary

if TYPE_CHECKING:
    from dynrep.simulate import Trajectory

    from ..tuning import Tuning

FORMAT_VERSION = 1
Document = dict[str, Any]


def document(kind: str, **content: Any) -> Document:
    return {
        "format": "dynrep",
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "kind": kind,
    } | content


def curves_document(curves: Sequence[Curve]) -> Document:
    return document("curves", curves=[_curve_entry(curve) for curve in curves])


def fields_document(results: Sequence[Fields], joint: bool = True) -> Document:
    return document("fields", fields=[_fields_entry(fields, joint) for fields in results])


def trajectories_document(trajectories: Sequence["Trajectory"]) -> Document:
    entries = [
        {"scenario": one.scenario.as_dict(), **trajectory_summary(one)}
        | {"t": one.t, "path": one.path, "training_loss": one.loss, "epoch_starts": one.epoch_starts}
        | {"explained": one.plane.explained}
        | {"landscape": {"u": one.landscape.u, "v": one.landscape.v, "loss": one.landscape.loss}}
        for one in trajectories
    ]
    return document("trajectories", trajectories=entries)


def tunings_document(tunings: Sequence["Tuning"]) -> Document:
    names = ("best", "bounds", "baseline", "avoided", "on_bound", "flat", "evaluations", "ties")
    entries = [{name: getattr(tuning, name) for name in names} for tuning in tunings]
    return curves_document([tuning.curve for tuning in tunings]) | {"tunings": entries}


def derivation_document(derivation: Any) -> Document:
    return document("derivation", derivation=derivation.as_dict())


def _curve_entry(curve: Curve) -> Document:
    return {
        "scenario": curve.scenario.as_dict(),
        "method": curve.method,
        "exact": curve.exact,
        "settings": curve.settings,
        "metric": curve.metric.name,
        "t": curve.t,
        **curve.values,
        **{f"{name}_err": error for name, error in curve.errors.items()},
        "q": curve.q,
        "series": curve.series,
        "details": curve.details,
        "notes": curve.notes,
        "two_time": curve.two_time and vars(curve.two_time),
    }


def _fields_entry(fields: Fields, joint: bool) -> Document:
    return {
        "curve": _curve_entry(fields.curve),
        "edges": fields.edges,
        "plus": fields.plus,
        "minus": fields.minus,
        "atoms": [atom._asdict() for atom in fields.atoms],
        **{name: getattr(fields, name) if joint else None for name in ("y", "z", "joint")},
    }


def to_json(content: Document) -> str:
    return json.dumps(_strict(content), allow_nan=False) + "\n"


def _strict(value: Any) -> Any:
    """Plain Python values, with null for NaN and text for the infinities."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if np.isfinite(value).all() else _strict(value.tolist())
    if isinstance(value, Mapping):
        return {name: _strict(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def from_json(content: bytes) -> list[Any]:
    """The curves or fields in a document."""
    try:
        parsed = json.loads(content)
        if parsed["format_version"] > FORMAT_VERSION:
            raise InputError(f"it is in format {parsed['format_version']}, which needs a newer dynrep")
        if parsed["kind"] not in _READERS:
            raise InputError(f"it holds {parsed['kind']}, and only {' and '.join(_READERS)} are read back")
        return [_READERS[parsed["kind"]](entry) for entry in parsed[parsed["kind"]]]
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"it is not a JSON result of dynrep ({type(error).__name__}: {error})") from None


def _array(values: Any) -> Array:
    return np.array(values, dtype=float)  # reads null as NaN and "inf" as infinity


def _read_curve(entry: Document) -> Curve:
    names = [*OBSERVABLES, *(key.removesuffix("_err") for key in entry if key.endswith("_err"))]
    errors = {name: _array(entry[f"{name}_err"]) for name in names}
    values = {name: _array(entry[name]) for name in (*names, "q") if name != "q" or entry["q"] is not None}
    t, two_time = _array(entry["t"]), entry["two_time"]
    if t.ndim != 1 or any(array.shape[:1] != t.shape for array in (*values.values(), *errors.values())):
        raise ValueError("a column does not have one value per time")
    return Curve(
        values,
        errors,
        t=t,
        scenario=Scenario(**entry["scenario"]),
        method=entry["method"],
        exact=entry["exact"],
        settings=entry["settings"],
        series={name: _array(values) for name, values in entry["series"].items()},
        details=entry["details"],
        notes=tuple(entry["notes"]),
        two_time=two_time and TwoTime(_array(two_time["C"]), _array(two_time["K"])),
    )


def _read_fields(entry: Document) -> Fields:
    return Fields(
        curve=_read_curve(entry["curve"]),
        atoms=tuple(Atom(*(float(atom[name]) for name in Atom._fields)) for atom in entry["atoms"]),
        **{name: _array(entry[name] or []) for name in ("edges", "plus", "minus", "y", "z", "joint")},
    )


_READERS = {"curves": _read_curve, "fields": _read_fields}
