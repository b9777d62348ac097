"""What import-linter cannot say of docs/contributing/architecture.md."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_no_folder_has_much_more_than_a_dozen_modules():
    modules = [path for package in ("vertices", "vertex_tests") for path in (ROOT / package).rglob("[a-z]*.py")]
    assert max(Counter(path.parent for path in modules).values()) <= 13


def test_no_two_classes_share_a_name():
    modules = [path for package in ("vertices", "vertex_tests") for path in (ROOT / package).rglob("*.py")]
    names = Counter(name for path in modules for name in re.findall(r"^class ([A-Z]\w*)", path.read_text(), re.M))
    assert [name for name, count in names.items() if count > 1] == []
