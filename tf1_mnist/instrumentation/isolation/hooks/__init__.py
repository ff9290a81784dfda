"""The in-process layer, which `sitecustomize` installs in each Python process of a program.

It runs in any interpreter from Python 2.7 on, under a private package name, so it uses only the
standard library and relative imports.
"""
