"""PopLibs' own test procedure, re-enacted: its data, sizes and tolerances."""
