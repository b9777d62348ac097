"""From the text of `.S` files to a program for the interpreter, in the dialect of LLVM's assembler."""
