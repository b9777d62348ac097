"""The built-in vertices: for each family, a table and its emulators."""
