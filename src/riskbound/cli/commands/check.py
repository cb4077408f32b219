"""`riskbound check`: a verdict on a model's requirements, as an exit status."""

from collections.abc import Sequence
from pathlib import Path

from riskbound.audit.requirements import read_requirements
from riskbound.checks import InputError
from riskbound.cli.files import check_output
from riskbound.cli.options.certify import CheckOptions
from riskbound.progress import Progress

from . import measure

_STATUS = {"passed": 0, "failed": 1, "undecided": 3}


def run(files: Sequence[Path], options: CheckOptions, progress: Progress) -> int:
    requirements = read_requirements(options.require) if options.require else []
    if options.requirements is not None:
        check_output(options.report, "--report", options.requirements)
        requirements += read_requirements(options.requirements)
    if not requirements:
        raise InputError('Give --require, as in --require "auc >= 0.75", or --requirements FILE.')
    return _STATUS[measure.run(files, options, progress, requirements).to_dict()["verdict"]]
