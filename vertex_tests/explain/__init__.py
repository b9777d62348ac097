"""Says of each block when it fails, and finds its least case, by running further cases."""
