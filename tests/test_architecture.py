"""The import direction of docs/architecture.md."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FAMILIES = [table.parent.name for table in ROOT.glob("vertices/families/*/table.py")]


def imports_under(folder):
    found = set()
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                found |= {prefix + alias.name for alias in node.names}
    assert found
    return found


def test_the_device_side_knows_nothing_of_the_host_side():
    assert not {name for name in imports_under("vertices") if name.startswith(("vertex_tests", "pytest", "hypothesis"))}


def test_the_core_knows_no_family_and_no_front():
    ours = {name for name in imports_under("vertex_tests/core") if name.startswith("vert")}
    assert not {name for name in ours if name.startswith("vertex_tests") and not name.startswith("vertex_tests.core")}
    assert not {name for name in ours if set(name.split(".")) & set(FAMILIES)}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_reference_shares_no_arithmetic_with_its_emulator(family):
    source = (ROOT / "vertex_tests" / family / "reference.py").read_text()
    assert "emulator" not in source and "vertices.machine.rounding" not in source
