"""The mechanisms with which the runner changes other libraries.

A change to an existing attribute is a `patches.Patch`; an old name is an entry in an alias table.
In both, an override is a function that takes the original first (`wrappers.Wrapper`).
"""
