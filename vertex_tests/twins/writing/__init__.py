"""Writes what a twin has shown as a family that needs no twin for its lengths. `vertex-test init` prints it."""
