"""From files and families to the variants that a run tests."""
