"""Decides whether a program trains, and whether two programs compute the same."""
