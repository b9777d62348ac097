"""Judges the values that a launch has left."""
