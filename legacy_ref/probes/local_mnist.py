"""Run a script on real TensorFlow 1.15.5, with its MNIST downloads served from the bundled files.

Usage: local_mnist.py SCRIPT [ARG...].
"""

import os
import runpy
import sys

ROOT = os.path.abspath(os.path.join(os.path.dirname(__file__), "..", ".."))
TF1_MAIN = os.path.join(ROOT, "tf1_mnist", "instrumentation", "probe", "tf1_main.py")

sys.argv = sys.argv[1:]
sys.path[0] = os.path.dirname(sys.argv[0])
os.environ["MPLBACKEND"] = "agg"
runpy.run_path(TF1_MAIN)["serve_mnist"](os.getcwd())
runpy.run_path(sys.argv[0], run_name="__main__")
