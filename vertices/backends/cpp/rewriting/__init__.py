"""Changes to a codelet after preprocessing, so that a host's compiler does what the device's would."""
