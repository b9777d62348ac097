"""The options: each is declared once, and every front fills the same `Options`."""
