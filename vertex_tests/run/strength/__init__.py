"""How strong a green run is: what it reached, and which mutants it notices."""
