import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

CASES = Path(__file__).with_name("cases")


def test_extension_enables_tensorflow_1_after_tensorflow_2_was_imported():
    sources = [
        "import keras, tensorflow as tf\nfrom tensorflow.keras.layers import Dense\n"
        "Dense(1)(tf.ones([1, 1]));",
        "%load_ext tf1_mnist",
        "from tensorflow.keras.layers import Dense\n"
        "print(tf.__version__, Dense.__module__[:8], keras.__version__)",
        (CASES / "seeded_mlp.py").read_text(),
        "import numpy as np\nprint([0.0 + np.float32(0.1)], 7 / 2)",
        "import tf1_mnist\ntf1_mnist.enable(python=2)",
        "def half(n): return n / 2\nprint tf.Session().run(tf.function(half)(7))",
    ]
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(source) for source in sources]
    )
    nbclient.NotebookClient(notebook, kernel_name="python3").execute()

    texts = ["".join(output.text for output in cell.outputs) for cell in notebook.cells[1:]]
    losses = [float(word) for word in texts.pop(2).split()[1::2]]
    expected = [float(word) for word in (CASES / "seeded_mlp.expected").read_text().split()[1::2]]
    assert losses == pytest.approx(expected, rel=1e-4)
    assert texts[0].endswith("Using TensorFlow backend.\n")
    assert texts[1:] == ["1.15.5 tf_keras 2.2.4\n", "[0.10000000149011612] 3.5\n", "", "3\n"]


def test_import_patches_nothing_and_enable_works_without_ipython():
    program = """
import sys
finders = list(sys.meta_path)
import tf1_mnist.cli.run, tf1_mnist.runner
assert sys.meta_path == finders and not {"tensorflow", "IPython"} & set(sys.modules)
tf1_mnist.runner.enable(loader_era="early")
import input_data
print(input_data.read_data_sets("MNIST_data").train.next_batch(3)[1])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[7 3 4]\n"
