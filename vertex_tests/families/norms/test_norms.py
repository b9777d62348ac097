"""The norms, their vertices and PopART's operator: the default matrix, and cases drawn by Hypothesis."""

from vertex_tests import fuzz_test, matrix_test

test_matrix = matrix_test("norm")
test_property = fuzz_test("norm")
test_operator_matrix = matrix_test("group-norm")
test_operator_property = fuzz_test("group-norm")
