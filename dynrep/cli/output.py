"""Where results go: stdout or a file, and a plot. Paths are checked before the work starts."""

import os
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dynrep.theory import InputError, write_atomically

from ..formats.results import to_text
from .options import Decorator, stacked
from .process import tell

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DATA_FORMATS = ("table", "csv", "json")
PLOT_SUFFIXES = (".png", ".pdf", ".svg")
_FORMAT_OF_SUFFIX = {".csv": "csv", ".json": "json", ".tex": "latex", ".py": "python"}


class Destination(click.Path):
    """A file that can be written, with one of `suffixes` if any are given."""

    def __init__(self, suffixes: Sequence[str] = ()) -> None:
        super().__init__(dir_okay=False)
        self.suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = Path(value).expanduser()
        if self.suffixes and path.suffix.lower() not in self.suffixes:
            self.fail(f"expected a name ending in {', '.join(self.suffixes)}, got {value}", param, ctx)
        try:
            obstacle = None if value == "-" else _obstacle(path)
        except OSError as error:
            obstacle = error.strerror
        if obstacle:
            self.fail(f"cannot write {value}: {obstacle}", param, ctx)
        return path


def _obstacle(path: Path) -> str | None:
    if path.is_dir():
        return "it is a folder"
    if path.exists() and not os.access(path, os.W_OK):
        return "it is read-only"
    if not path.parent.is_dir():
        return f"there is no folder {path.parent}"
    if path.is_file() or not path.exists():
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    return None


def format_option(formats: Sequence[str]) -> Decorator:
    meaning = f"[default: by the extension of -o, else {formats[0]}]"
    return click.option("--format", type=click.Choice(formats, case_sensitive=False), help=meaning)


def output_options(formats: Sequence[str] = DATA_FORMATS) -> Decorator:
    path = click.option("-o", "--output", type=Destination(), help="Write to a file instead of stdout.")
    return stacked(format_option(formats), path)


result_options = stacked(
    output_options(),
    click.option("--plot", type=Destination(PLOT_SUFFIXES), help="Draw to a .png, .pdf or .svg file."),
)
view_options = stacked(
    click.option("--show", metavar="LIST", help="What the plot shows: any of Eg, Et, Ev, Q, R, a and b."),
    click.option(
        "--log", metavar="x|y|xy|none", help="The plot's logarithmic axes.  [default: by the values]"
    ),
)


def read_view(typed: Mapping[str, Any]) -> dict[str, str]:
    """--show and --log, checked, as keywords for `plot`."""
    view = {name: typed[name] for name in ("show", "log") if typed.get(name) is not None}
    if view:
        from ..plots import View

        View.read(**view)
        if not typed["plot"]:
            tell(f"Note: --{min(view)} changes only a plot; add --plot FILE")
    return view


@dataclass(frozen=True)
class Output:
    format: str
    path: Path | None
    plot: Path | None
    view: dict[str, str]

    @classmethod
    def read(cls, typed: dict[str, Any], formats: Sequence[str] = DATA_FORMATS) -> "Output":
        path, plot = None if typed["output"] == Path("-") else typed["output"], typed.get("plot")
        if path and plot and path.resolve() == plot.resolve():
            raise InputError(f"-o and --plot both name {path}")
        implied = _FORMAT_OF_SUFFIX.get(path.suffix.lower()) if path else None
        default = implied if implied and implied in formats else formats[0]
        return cls(typed["format"] or default, path, plot, read_view(typed))

    def write(self, text: str) -> None:
        if self.path:
            write_atomically(self.path, text.encode())
        else:
            print_data(text)

    def write_results(self, results: Sequence[Any], table: Callable[[Any], str]) -> None:
        self.write(table(results) if self.format == "table" else to_text(results, self.format))

    def draw(self, figure: Callable[[], "Figure"]) -> None:
        """Make and save the figure, if a plot was asked for."""
        if self.plot:
            from ..plots import save_figure

            save_figure(figure(), self.plot)


def print_data(text: str) -> None:
    """UTF-8 to stdout. A reader that has seen enough, such as `head`, is no error."""
    try:
        click.echo(text.encode(), nl=False)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
