"""A verdict for each variant, the report of a run, and the ways to write them."""
