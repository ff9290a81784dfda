"""The instrumentation that runs inside a TensorFlow 1 program's process.

It also runs on real TensorFlow 1.15, so it keeps to Python 2.7's syntax and imports only
`graph_traversal` from the other packages. It adds no op to any graph, which would shift the seeds.
"""
