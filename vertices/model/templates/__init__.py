"""The declaration of a vertex template: its variants, and its mistakes."""
