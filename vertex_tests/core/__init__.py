"""What every family shares: cases, the sanitizer, the oracles, the runner and the report."""
