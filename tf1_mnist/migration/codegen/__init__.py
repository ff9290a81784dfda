"""Generates source code from layers."""
