"""Formulas, and the bound that is derived from them."""
