"""Short ways to pass a sound case. They never fail one: whatever they doubt gets the full checks."""
