"""Python kernels."""
