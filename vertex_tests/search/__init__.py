"""Finds the cases that a kernel waits for, by watching what it compares."""
