"""Every built-in variant, by name."""

from functools import cache
from importlib import import_module
from pathlib import Path

from vertices.model.signature import Signature


@cache
def built_in() -> dict[str, Signature]:
    """A family is a folder whose `table.py` lists its `SIGNATURES`."""
    folders = sorted(table.parent.name for table in Path(__file__).parent.glob("*/table.py"))
    tables = [import_module(f"vertices.families.{folder}.table") for folder in folders]
    return {signature.name: signature for table in tables for signature in table.SIGNATURES}
