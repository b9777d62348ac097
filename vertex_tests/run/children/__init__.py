"""The processes in which users' kernels run, so that a run outlives whatever they do."""
