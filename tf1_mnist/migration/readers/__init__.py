"""Readers for checkpoints, frozen graphs, SavedModels and Keras 2 files."""
