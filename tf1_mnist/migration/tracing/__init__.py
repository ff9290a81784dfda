"""Traces a saved graph for one batch into the node IR."""
