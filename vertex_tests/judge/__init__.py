"""From one trial to its findings: the sanitizer, the reruns and the oracles."""
