"""Runs a program so that it can change no file outside one directory.

`execution.run_isolated` is the entry point. `hooks` redirects the program's writes into a
workspace, and `kernel` denies every write that was not redirected.
"""
