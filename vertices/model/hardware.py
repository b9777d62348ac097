"""The numbers that describe a Mk2 tile."""

TILE_BYTES = 624 * 1024
MEMORY_ELEMENT_BYTES = 16 * 1024
WORD_BYTES = 4
WORKERS = 6
TILES_PER_IPU = 1472

BASE_ADDRESS = 0x4C000  # of the tile's first byte. The log and placements count from there.
INTERLEAVED_START = 0x80000 - BASE_ADDRESS  # from here on, elements pair up and alternate every 64 bits
OVER_READ = 24  # the bytes past an operand that PopLibs' sources call safe to load
MOST_OVER_READ = 4096  # that a user may allow
