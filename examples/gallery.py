"""What the examples share: one command line, one style, and one way to ask for public data.

An example is a script whose docstring states a claim. Its `main` prints what it measures, and
returns a figure and the numbers behind it.
"""

import argparse
import inspect
import io
import textwrap
from pathlib import Path

from matplotlib import cycler, style
from matplotlib.figure import Figure
from PIL import Image

# riskbound is blue, a published bound orange, the plain method grey, and the truth black.
BLUE, ORANGE, GREEN, PURPLE, GREY = "#0072b2", "#d55e00", "#009e73", "#b5559b", "#777777"
STYLE = {
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, PURPLE, GREY]),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 4,
}


class MissingDataError(Exception):
    """A public table is not in the data folder."""


def public_table(data, name, source):
    """Return the path of a table in the data folder."""
    if data is None or not (data / name).is_file():
        raise MissingDataError(f"it needs --data, a folder with {name}, from {source}")
    return data / name


def panels(rows=1, columns=2, *, height=3.4, **options):
    """Return a figure of the common width, and its axes."""
    figure = Figure(figsize=(9, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def say(paragraph):
    """Print a paragraph, wrapped."""
    print(textwrap.fill(paragraph, 100))


def parser(description):
    """Return the options that every example takes."""
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, help="the folder of public tables")
    options.add_argument(
        "--out", type=Path, default=Path("figures"), help="the folder for figures (figures)"
    )
    return options


def show(main, data, out, **sizes):
    """Print an example's claim, run it and save its figure. Return its numbers, unless skipped."""
    name = Path(inspect.getfile(main)).stem
    print(f"\n== {name}: {inspect.getmodule(main).__doc__}")
    if "data" in inspect.signature(main).parameters:
        sizes["data"] = data
    image = io.BytesIO()
    with style.context(["default", STYLE]):
        try:
            figure, numbers = main(**sizes)
        except MissingDataError as missing:
            say(f"Skipped: {missing}.")
            return None
        figure.savefig(image, format="png", dpi=100)
    out.mkdir(parents=True, exist_ok=True)
    # A palette makes the file a third of the size.
    palette = Image.open(image).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    palette.save(out / f"{name}.png", optimize=True)
    print(f"Saved {out / name}.png")
    return numbers


def command_line(main):
    """Run one example as a script."""
    options = parser(inspect.getmodule(main).__doc__.splitlines()[0]).parse_args()
    show(main, options.data, options.out)
