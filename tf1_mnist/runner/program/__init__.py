"""Reads and analyzes a program without running it."""
