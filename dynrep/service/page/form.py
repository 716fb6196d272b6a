"""The page's controls, one for each row of the table of settings."""

import math
import unicodedata
from typing import NamedTuple

from dynrep.theory import DATA_SETTINGS, FLAG, Kind, Setting, Slider

from ...plots import QUANTITIES
from ...settings import SETTINGS

DRAWING = {
    "show": Setting(None, Kind("string", choices=(*QUANTITIES, "Eg,Et")), "What to draw."),
    "log": Setting(None, Kind("string", choices=("x", "y", "xy", "none")), "Which axes are logarithmic."),
    "simulate": Setting(False, FLAG, "Overlay a simulation."),
}
"""The controls that are no settings of a job."""
ROWS = {name: row for name, row in SETTINGS.items() if name not in (*DATA_SETTINGS, "threads")} | DRAWING
_LEADING = ("rule", "alpha", "eta", "mode", "t_max")
_IN_SIGHT = (*_LEADING, "teacher", "hidden", "activation", "spectrum")
"""These and the settings with sliders are always shown. The others are folded away."""
_LABELS = {"rule": "Rule G(x, z)", "hidden": "Hidden units", "log": "Log axes", "simulate": "Simulation"}


class Control(NamedTuple):
    name: str
    label: str
    meaning: str
    default: str
    """As it is shown while the control is empty."""
    type: str
    choices: tuple[str, ...]
    slider: Slider | None
    mode: str


def controls() -> dict[str, list[Control]]:
    """The controls, by their place on the page."""
    places: dict[str, list[Control]] = {"main": [], "more": [], "drawing": []}
    for name, row in sorted(ROWS.items(), key=lambda item: item[0] not in _LEADING):
        place = "drawing" if name in DRAWING else "main" if row.slider or name in _IN_SIGHT else "more"
        places[place].append(_control(name, row))
    return places


def _control(name: str, row: Setting) -> Control:
    label = row.slider.label if row.slider else _LABELS.get(name, name.replace("_", " ").capitalize())
    if row.symbol and row.symbol != label.lower():  # Q₀ says the same as q0
        same = unicodedata.normalize("NFKC", row.symbol).lower() == label.lower()
        label = row.symbol if same else f"{label}, {row.symbol}"
    choices = tuple(word for word in row.kind.choices if word != row.default)
    if name == "mode":
        choices += (",".join(row.kind.choices),)
    default = row.default if isinstance(row.default, str) else ""
    if isinstance(row.default, int | float) and not math.isnan(row.default):
        default = f"{row.default:g}"
    return Control(name, label, row.meaning, default, row.kind.type, choices, row.slider, row.mode or "")
