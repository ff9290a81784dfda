"""Handlers that convert nodes to layers, one module for each family of ops.

A handler is registered with `registry.register_handler`. It takes the `ConversionContext` and a
node whose data inputs have been converted, adds layers, and returns the view of the node's value.
"""
