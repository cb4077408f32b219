"""Filling in the pages' templates."""

import platform
from importlib.metadata import version
from typing import Any

import jinja2

from riskbound.phrases import printable
from riskbound.results.formatting import format_number
from riskbound.results.report import tabulate_subgroups
from riskbound.table_model.labels import describe_score

from . import figures, wording
from .terms import term_panels

_LIBRARIES = ("riskbound", "numpy", "scipy", "scikit-learn")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("riskbound.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["thousands"] = "{:,}".format
_TEMPLATES.globals |= {
    helper.__name__: helper
    for helper in (describe_score, format_number, tabulate_subgroups, term_panels)
}


def render(template: str, *, title: str, **values: Any) -> str:
    """Return a whole page, in which every value is escaped and every control code spelled out."""
    versions = {name: version(name) for name in _LIBRARIES} | {"Python": platform.python_version()}
    page = _TEMPLATES.get_template(template).render(
        title=title, versions=versions, wording=wording, figures=figures, **values
    )
    return printable(page)
