"""Runs in the program's own process, and writes down what it trains."""
