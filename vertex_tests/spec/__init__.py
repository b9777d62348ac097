"""What is to be tested, as data: options, families, variants, cases and findings."""
