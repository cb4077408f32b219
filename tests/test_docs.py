"""Run each page's examples in an empty folder, and check the links and the reference."""

import doctest
import importlib
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("docs/[a-z]*/*.md")])]
REFERENCE = sorted(ROOT.glob("docs/reference/*.md"))
PACKAGES = ["audit", "bounds", "geometry", "report", "theory", "uncertain"]
ADAPTERS = ["adapters.boosting", "adapters.torch"]


def fenced(page, language):
    return "\n".join(
        re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    )


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def pages_with(language):
    pages = [page for page in PAGES if fenced(page, language)]
    return pytest.mark.parametrize("page", pages, ids=name_of)


@pages_with("pycon")
def test_python_examples(page, tmp_path, monkeypatch):
    if "import torch" in fenced(page, "pycon"):
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(fenced(page, "pycon"), {}, page.name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(examples).failed == 0


@pages_with("console")
def test_shell_examples(page, tmp_path):
    run_commands(re.findall(r"^\$ ((?:.*\\\n)*.*)", fenced(page, "console"), re.M), tmp_path)


def test_the_readmes_commands_follow_from_its_python(tmp_path, monkeypatch):
    test_python_examples(page := ROOT / "README.md", tmp_path, monkeypatch)
    commands = re.findall(r"^riskbound .*", fenced(page, "sh"), re.M)
    assert commands
    run_commands(commands, tmp_path)


def run_commands(commands, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command in commands:
        done = subprocess.run(
            command,
            shell=True,
            cwd=folder,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{command}\n{done.stderr}"


@pytest.mark.parametrize("page", [ROOT / "CONTRIBUTING.md", *PAGES], ids=name_of)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "index.md"
    listed = {index.parent / name for name in re.findall(r"\]\((\S+?\.md)\)", prose(index))}
    assert set(PAGES) - listed == {ROOT / "README.md", index}


@pytest.mark.parametrize("name", ["riskbound", *(f"riskbound.{p}" for p in PACKAGES + ADAPTERS)])
def test_reference_has_every_public_name(name):
    if name.endswith("torch"):
        pytest.importorskip("torch")
    listed = {
        (module, entry)
        for page in REFERENCE
        for module, block in re.findall(
            r"currentmodule:: (\S+)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S
        )
        for entry in re.findall(r"^ +(\w+)$", block, re.M)
    }
    module = importlib.import_module(name)
    members = {entry: getattr(module, entry) for entry in module.__all__}
    # A name that several modules export is listed under one of them.
    missing = [
        entry
        for entry, member in members.items()
        if not inspect.ismodule(member)
        and not any(
            getattr(importlib.import_module(home), entry) is member
            for home, other in listed
            if other == entry
        )
    ]
    assert missing == [], "Add these to a page in docs/reference/."
