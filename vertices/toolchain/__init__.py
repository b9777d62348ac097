"""The host's C++ compiler, and the cache of what it has built."""
