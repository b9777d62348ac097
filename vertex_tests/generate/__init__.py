"""Makes cases: their sizes, scalars and data."""
