"""The commands' names and arguments. Each imports its work only when it runs."""

from pathlib import Path
from typing import Annotated, TypeAlias

from cyclopts import App, Parameter

from riskbound import __version__
from riskbound.progress import Progress

from .options.certify import CertifyOptions, CheckOptions, WatchOptions
from .options.columns import BoundOptions, CompareOptions
from .options.fit import FitOptions
from .options.predict import PredictOptions

Reporting: TypeAlias = Annotated[Progress, Parameter(parse=False)]


app = App(
    name="riskbound",
    help="Fit a readable model to a table, certify any model's results, and check requirements.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
    result_action="return_value",
    print_error=False,
    exit_on_error=False,
    suppress_keyboard_interrupt=False,
)


@app.command(sort_key=0)
def demo(*, progress: Reporting) -> None:
    """Fit, certify and explain a model of a simulated table."""
    from .commands.demo import run

    run(progress)


@app.command(sort_key=1)
def fit(file: Path, /, *, options: FitOptions, progress: Reporting) -> None:
    """Fit a readable model to a table, and certify it on held-out rows.

    Parameters
    ----------
    file
        A table, such as a CSV, Parquet or Excel file; a folder of them; or - for standard input.
    """
    from .commands.fit import run

    run(file, options, progress)


@app.command(sort_key=2)
def predict(
    model: Path, file: Path, /, *, options: PredictOptions | None = None, progress: Reporting
) -> None:
    """Write a saved model's prediction for each row of a table.

    Parameters
    ----------
    model
        A model file from riskbound fit.
    file
        A table with the model's feature columns.
    """
    from .commands.predict import run

    run(model, file, options or PredictOptions(), progress)


@app.command(sort_key=3)
def certify(
    *files: Annotated[Path, Parameter(name="[MODEL] FILE")],
    options: CertifyOptions | None = None,
    progress: Reporting,
) -> None:
    """Bound a model's loss or its metrics, from rows that it has never seen.

    A model file's subgroups and units are used, unless you name others.

    Parameters
    ----------
    files
        A model file from riskbound fit and a table of fresh rows, or a table of predictions.
    """
    from .commands.certify import run

    run(files, options or CertifyOptions(), progress)


@app.command(sort_key=3.5)
def check(
    *files: Annotated[Path, Parameter(name="[MODEL] FILE")],
    options: CheckOptions | None = None,
    progress: Reporting,
) -> int:
    """Check a model's requirements. The exit status is 0 if passed, 1 if failed, 3 if undecided.

    Parameters
    ----------
    files
        A model file from riskbound fit and a table of fresh rows, or a table of predictions.
    """
    from .commands.check import run

    return run(files, options or CheckOptions(), progress)


@app.command(sort_key=3.7)
def watch(
    *files: Annotated[Path, Parameter(name="[MODEL] FILE")],
    options: WatchOptions,
    progress: Reporting,
) -> int:
    """Raise an alarm, as exit status 1, once a model's loss or rate has passed its limit.

    Parameters
    ----------
    files
        A model file from riskbound fit and a table of later rows, or a table of predictions.
    """
    from .commands.watch import run

    return run(files, options, progress)


@app.command(sort_key=4)
def bound(file: Path, /, *, options: BoundOptions, progress: Reporting) -> None:
    """Bound the population mean of a column, whatever its distribution.

    Parameters
    ----------
    file
        A table, such as a CSV, Parquet or Excel file; a folder of them; or - for standard input.
    """
    from .commands.bound import run

    run(file, options, progress)


@app.command(sort_key=5)
def compare(file: Path, /, *, options: CompareOptions | None = None, progress: Reporting) -> None:
    """Say which of several models is better, from their losses or scores on the same rows.

    Parameters
    ----------
    file
        A table, such as a CSV, Parquet or Excel file; a folder of them; or - for standard input.
    """
    from .commands.compare import run

    run(file, options or CompareOptions(), progress)
