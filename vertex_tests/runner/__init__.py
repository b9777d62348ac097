"""The one way from a plan to verdicts."""
