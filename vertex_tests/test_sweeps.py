"""The sweeps, one item for each part. They run only with `--vertex-sweep`."""

from vertex_tests.fronts.suites import Suite, suite_function

test_sweep = suite_function(Suite(None, None, "sweep"))
