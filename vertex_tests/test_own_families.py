"""The families that the files given to `--vertex-family` and `--vertex-codelets` declare."""

from vertex_tests.fronts.suites import Suite, suite_function

test_matrix = suite_function(Suite(None, None, "matrix"))
test_property = suite_function(Suite(None, None, "fuzz"))
