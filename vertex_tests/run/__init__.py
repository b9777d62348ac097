"""Runs cases, in this process or in children."""
