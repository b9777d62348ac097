"""The vertices that gather and scatter the rows of a matrix."""
