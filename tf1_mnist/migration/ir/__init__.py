"""The intermediate representations: saved graphs, traced nodes and layers."""
