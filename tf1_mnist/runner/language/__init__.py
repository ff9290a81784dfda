"""Rewrites a program in memory for the semantics of Python 2 and NumPy 1."""
