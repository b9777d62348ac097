"""The non-linearities and their gradients."""
