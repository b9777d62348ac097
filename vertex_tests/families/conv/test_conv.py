"""Every convolution variant: the default matrix, and cases drawn by Hypothesis."""

from vertex_tests import fuzz_test, matrix_test

test_matrix = matrix_test("conv")
test_property = fuzz_test("conv")
