"""Exhaustive sweeps, which replace sampling with proof."""
