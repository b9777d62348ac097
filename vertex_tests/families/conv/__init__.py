"""The convolution vertices."""
