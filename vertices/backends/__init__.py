"""The ways to run a kernel on a tile, one for each language."""
