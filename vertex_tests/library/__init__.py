"""A whole library in one run: its sources, its settings for each vertex, and the ledger of their verdicts."""
