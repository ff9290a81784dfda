"""`train` and `reproduce`: claims, their verdicts, worker processes and the report."""
