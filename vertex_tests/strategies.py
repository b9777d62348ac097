"""Hypothesis strategies over variants, sizes, placements, scalars and data. All derive from the fields."""

from vertex_tests.fronts.strategies import cases, elements, placements, scalars, sizes, variants

__all__ = ["cases", "elements", "placements", "scalars", "sizes", "variants"]
