"""Figures fit for a paper. Each `draw_` function takes the axes to draw on."""

from .canvas import caption, panel_grid, panels, render, save_figure
from .choice import plot
from .curves import draw_curves, smooth_times
from .fields import draw_fields
from .grids import Mark, grid_figure, varying_setting
from .labels import label, quantity_symbol, symbol, title_and_labels
from .style import colour, dashes, key, marker
from .trajectories import draw_trajectory
from .view import QUANTITIES, View, spans_decades
