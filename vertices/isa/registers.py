"""The registers' names, and their numbers in a worker's state."""

FIRST_A = 16  # $m0 to $m15 come first, then $a0 to $a15
IMMEDIATE, SINK = 32, 36  # where an instruction finds its immediate, and where dropped writes go

LINK, STACK_POINTER, WORKER_BASE, VERTEX_BASE, MZERO, AZERO = 10, 11, 12, 13, 15, FIRST_A + 15
# Writes to these are dropped. PopLibs uses $a8 to $a13 so.
READ_ONLY = frozenset([*range(WORKER_BASE, FIRST_A), *range(FIRST_A + 8, FIRST_A + 16)])

ALIASES = {
    "bp": "m8",
    "fp": "m9",
    "lr": "m10",
    "sp": "m11",
    "mworker_base": "m12",
    "mvertex_base": "m13",
    "mzero": "m15",
    "mzeros": "m14:15",
    "azero": "a15",
    "azeros": "a14:15",
    "aq0": "a0:3",
    "aq1": "a4:7",
}

# Control registers. `get` and `put` reach the first group, and `uget` and `uput` the second.
LOWER_CONTROL = {
    "PC": 0,
    "WSR": 1,
    "VERTEX_BASE": 2,
    "WORKER_BASE": 3,
    "REPEAT_COUNT": 4,
    "REPEAT_FIRST": 5,
    "REPEAT_END": 6,
    "FP_ICTL": 32,
    "FP_INFMT": 49,
    "FP_ISCL": 51,
    "CCCSLOAD": 80,
    "COUNT_L": 96,
    "COUNT_U": 97,
    "DBG_DATA": 112,
    "DBG_BRK_ID": 113,
    "CTXT_STS": 114,
    "CR": 254,  # its number is not public
}
UPPER_CONTROL = {
    "FP_STS": 0,
    "FP_CLR": 1,
    "FP_CTL": 2,
    "PRNG_0_0": 3,
    "PRNG_0_1": 4,
    "PRNG_1_0": 5,
    "PRNG_1_1": 6,
    "PRNG_SEED": 7,
    "TAS": 8,
    "FP_NFMT": 9,
    "FP_SCL": 10,
}
CONTROL = LOWER_CONTROL | UPPER_CONTROL
CONTROL |= {f"CWEI_{row}_{column}": 4 * row + column for row in range(16) for column in range(4)}

# The rest are a worker's alone.
OF_ALL_THREADS = frozenset(["PC", "DBG_DATA", "DBG_BRK_ID", "CR"])
OF_THE_SUPERVISOR = frozenset(
    ["FP_ICTL", "FP_INFMT", "FP_ISCL", "CCCSLOAD", "CTXT_STS", *(name for name in CONTROL if name.startswith("CWEI"))]
)


def name_of(number: int) -> str:
    return f"$m{number}" if number < FIRST_A else f"$a{number - FIRST_A}"
