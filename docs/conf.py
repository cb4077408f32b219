"""Sphinx settings for the manual: `make docs`."""

import re
from importlib.metadata import version as installed_version
from inspect import isfunction

# Its default arguments are checked on import, which fails once PyTorch is mocked.
from riskbound.uncertain import globalized  # noqa: F401

project = "riskbound"
release = installed_version(project)

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
myst_heading_anchors = 3
smartquotes = False  # They would turn --option into a dash.

default_role = "py:obj"
autodoc_mock_imports = ["torch"]
autodoc_typehints = "none"  # The docstrings give the types, in words.
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_copy_source = False


def add_navigation(app, page, source):
    """Make a group of the sidebar from each row of the index's table."""
    if page != "index":
        return
    for task, links in re.findall(r"^\| (.+?) \| (\[.+) \|$", source[0], re.M):
        entries = "\n".join(f"{a} <{b}>" for a, b in re.findall(r"\[(.+?)\]\((.+?)\)", links))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {task}\n\n{entries}\n```\n"


def escape_bars(app, what, name, member, options, lines):
    """Keep |x| an absolute value outside code; reStructuredText takes it for a substitution."""
    code_or_bar = re.compile(r"(^\s*(?:>>>|\.\.\.) .*|`+[^`]+`+)|\|")
    lines[:] = [code_or_bar.sub(lambda found: found[1] or r"\|", line) for line in lines]


def skip_foreign_methods(app, what, name, member, skip, options):
    """Leave what estimators inherit from scikit-learn to its own manual."""
    is_foreign = isfunction(member) and not member.__module__.startswith(project)
    return True if is_foreign else None


def setup(app):
    app.connect("source-read", add_navigation)
    app.connect("autodoc-process-docstring", escape_bars)
    app.connect("autodoc-skip-member", skip_foreign_methods)
