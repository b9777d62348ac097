"""Tests of the non-linearities."""
