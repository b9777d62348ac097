"""What import-linter cannot say of docs/contributing/architecture.md."""

from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_no_folder_has_much_more_than_a_dozen_modules():
    modules = [path for package in ("vertices", "vertex_tests") for path in (ROOT / package).rglob("[a-z]*.py")]
    assert max(Counter(path.parent for path in modules).values()) <= 13
