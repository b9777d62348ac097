"""A user's own pytest file: the default matrix and fuzzing, for each variant of their family."""

from squared_loss import squared_loss

from vertex_tests import fuzz_test, matrix_test

test_matrix = matrix_test(squared_loss, "squared_loss.cpp")
test_fuzz = fuzz_test(squared_loss, "squared_loss.cpp")
