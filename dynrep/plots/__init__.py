"""Figures fit for a paper. Each `draw_` function takes the axes to draw on; nothing uses pyplot."""

from .choice import plot
from .curves import draw_curves, smooth_times
from .fields import draw_fields
from .grids import Mark, against_figure, heat_map_figure
from .labels import quantity_symbol
from .style import caption, colour, dashes, key, marker, panel_grid, panels, render, save_figure
from .trajectories import draw_trajectory
