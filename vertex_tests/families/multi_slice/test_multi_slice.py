"""Every multi-slice and multi-update variant, alone and within planned operations.

The property tests draw plans as well as vertex calls: every valid plan must give the reference's result.
"""

from vertex_tests import fuzz_test, matrix_test

test_matrix = matrix_test("multi-slice")
test_property = fuzz_test("multi-slice")
