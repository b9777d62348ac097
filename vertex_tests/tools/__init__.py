"""The commands of `vertex-test` that are not one family's."""
