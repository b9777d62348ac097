"""The ways in: the command line, pytest and the Python API."""
