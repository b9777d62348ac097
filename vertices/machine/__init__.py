"""The emulated tile: its memory and log, and where operands lie in it."""
