"""The ScaledAdd family: A += b·B and its relatives."""
