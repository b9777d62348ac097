"""What a vertex is: formats, fields, signatures and calls."""
