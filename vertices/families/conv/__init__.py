"""The vertices that compute the partial sums of a convolution."""
