"""Figures fit for a paper. Each `draw_` function takes the axes to draw on; nothing uses pyplot."""

from .choice import plot
from .curves import curves_figure, draw_curves, smooth_times
from .fields import draw_fields, fields_figure
from .grids import Point, against_figure, draw_against, draw_heat_map, heat_map_figure
from .style import caption, colour, dashes, key, marker, panel_grid, panels, render, save_figure
from .trajectories import draw_landscape, draw_trajectory, trajectories_figure

__all__ = [
    "Point",
    "against_figure",
    "caption",
    "colour",
    "curves_figure",
    "dashes",
    "draw_against",
    "draw_curves",
    "draw_fields",
    "draw_heat_map",
    "draw_landscape",
    "draw_trajectory",
    "fields_figure",
    "heat_map_figure",
    "key",
    "marker",
    "panel_grid",
    "panels",
    "plot",
    "render",
    "save_figure",
    "smooth_times",
    "trajectories_figure",
]
