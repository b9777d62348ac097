"""`python -m vertex_tests` is `vertex-test`."""

from vertex_tests.cli import main

raise SystemExit(main())
