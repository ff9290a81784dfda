"""Selects and runs the cells of a notebook, and compares their output with the recorded one."""
