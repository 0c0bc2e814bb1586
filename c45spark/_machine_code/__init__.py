"""Compiling the kernels ahead of time, and finding their machine code again."""
