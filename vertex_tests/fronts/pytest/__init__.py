"""The pytest plugin's work, imported only once a vertex test turns up."""
