"""Tests of multi-slice and multi-update."""
