"""One shortcut for accesses, and one for values. They only ever pass a case: what they doubt gets the full checks."""
