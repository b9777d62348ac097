"""Infers a family from the plain C++ of a class, its twin: the operands' lengths, and which calls are legal."""
