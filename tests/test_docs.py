"""Runs every example in the README and the docs, each page in a directory of its own.

A block with `title="name"` is a file. A `python` block is run. In a `console` block each `$` line is run, and
the lines below it must appear in its output, in order, with `…` for anything.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from vertex_tests.fronts import commands

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.*)")?\n((?s:.*?))^```', re.MULTILINE)


def typed(command, folder):
    """Its output and status. A command that has begun to wait for a save is ended."""
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment.pop("PYTEST_CURRENT_TEST")
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(["bash", "-c", command], cwd=folder, env=environment, text=True, **streams) as process:
        printed = ""
        for line in process.stdout:
            printed += line
            if "Ctrl-C stops" in line:
                process.terminate()
    return printed, process.returncode


def run_console(block, folder):
    for entry in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *expected = entry.splitlines()
        if command.startswith("gdb") and not shutil.which("gdb"):
            continue
        printed, status = typed(command, folder)
        output = " ".join(printed.split())
        pieces = [piece for line in expected for piece in " ".join(line.split()).split("…")]
        for piece in map(str.strip, pieces):
            assert piece in output, f"{command}\nlacks: {piece}\n{printed}"
            output = output[output.index(piece) + len(piece) :]
        fails = any(line.startswith("FAIL") for line in expected) and not command.startswith("gdb")
        due = 2 if any(line.startswith("vertex-test: error") for line in expected) else int(fails)
        assert status == (-signal.SIGTERM if "--watch" in command else due), command


SLOW = ("families.md", "daily-loop.md", "numerics.md", "options.md", "kernels.md")
WITH_EXAMPLES = [
    pytest.param(page, id=page.name, marks=[pytest.mark.long] if page.name in SLOW else [])
    for page in PAGES
    if BLOCK.search(page.read_text())
]


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_the_examples_run(page, tmp_path, monkeypatch, needs):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, title, block in BLOCK.findall(page.read_text()):
        if title:
            Path(title).write_text(block)
        elif language == "python":
            exec(block, namespace)
        elif language == "console":
            run_console(block, tmp_path)
        elif language == "sh":  # set-up, which is how this very run was started
            for target in re.findall(r"^make (\w+)", block, re.MULTILINE):
                subprocess.run(["make", "--dry-run", target], cwd=ROOT, check=True, capture_output=True)
        else:
            assert language == "text"
    if "$ gdb" in page.read_text():  # last, so that the other examples have run
        needs("gdb")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#]+)", re.sub(r"`.*?`", "", BLOCK.sub("", page.read_text()))):
        assert (page.parent / target).exists(), target


def test_every_option_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    taken = [option for command in (*commands.FAMILIES, *commands.TOOLS) for option in commands.options_for(command)]
    flags = {flag for option in taken for flag in (option.flag, *option.aliases)}
    assert {flag for flag in flags if not re.search(rf"`(.* )?{flag}[` ]", manual)} == set()
