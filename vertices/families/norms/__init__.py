"""The vertices from which the norms are built."""
