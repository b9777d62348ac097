"""The tile's instruction set: the table of instructions, what each does, and the interpreter that runs them."""
