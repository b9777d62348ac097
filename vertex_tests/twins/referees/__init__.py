"""What a variant is held against: its family, its twin, a function or an earlier revision."""
