"""The report as one HTML page, with its plots inside it."""

import base64
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dynrep.plots import render

from ..framework.check import Result, worst_of
from .pictures import result_figure
from .report import Report, cells


def render_page(report: Report) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["worst"] = worst_of
    template = environment.get_template("report.html")
    return template.render(report=report, cells=cells, picture=_picture)


def _picture(result: Result) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(render(result_figure(result), "svg")).decode()
