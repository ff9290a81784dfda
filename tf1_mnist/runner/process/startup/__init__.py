"""This directory goes on a program's `PYTHONPATH`, so it holds nothing but `sitecustomize`."""
