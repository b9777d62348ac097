"""The commands of `vertex-test`."""
