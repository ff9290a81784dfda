import json
from pathlib import Path

import pytest

from tf1_mnist import runner


def test_colab_and_old_jupyter_features_work_or_are_skipped(write_notebook):
    path = write_notebook(
        "from google.colab import drive, files\ndrive.mount('/content/drive')",
        "%pylab inline\n%config InlineBackend.figure_format = 'retina'\n%autosave 0",
        "%load_ext autoreload\n%autoreload 2\n%reload_ext tensorboard\n%tensorboard --logdir .",
        "from IPython.core.display import display, HTML\ndisplay(HTML('<b>'))",
        "len?\n% matplotlib inline\n%  time n = 7\nprint('n is %d'\n % n)",
        "%%capture\nprint('hidden')",
        "%%time\nprint(arange(2))",
        "files.upload()",
    )
    result = runner.run(path, capture=True)
    assert "n is 7\n" in result.stdout and "[0 1]\n" in result.stdout
    assert "hidden" not in result.stdout
    assert "skipping drive.mount()" in result.stderr and "Traceback" not in result.stderr
    assert result.exit_status == 1
    assert result.stderr.splitlines()[-1].startswith(f"{path}, cell 8, line 1: files.upload()")


def test_guarded_colab_import_fails_and_progress_bars_are_text(write_notebook):
    pytest.importorskip("tqdm")
    path = write_notebook(
        "try:\n    import google.colab\nexcept ImportError:\n    print('at home')",
        "from tqdm import tqdm_notebook, tnrange\nprint(*tqdm_notebook([5]), *tnrange(2))",
    )
    assert runner.run(path, capture=True).stdout == "at home\n5 0 1\n"


def test_format_3_implies_python2_also_for_the_run_magic():
    cells = [{"cell_type": "code", "input": "print(7 / 2)\n%run other.py 9\nprint(half)"}]
    notebook = {"nbformat": 3, "worksheets": [{"cells": [cells[0] | {"outputs": []}]}]}
    Path("old.ipynb").write_text(json.dumps(notebook))
    Path("other.py").write_text("import sys\nhalf = int(sys.argv[1]) / 2")
    assert runner.run("old.ipynb", capture=True).stdout == "3\n4\n"


def test_notebook_without_metadata_runs_until_it_exits():
    sources = "print(7 / 2)", "for n in xrange(3, 4): exit(n)", "print('too far')"
    cells = [{"cell_type": "code", "source": source} for source in sources]
    Path("bare.ipynb").write_text(json.dumps({"nbformat": 4, "cells": cells}))
    result = runner.run("bare.ipynb", output="out.ipynb", capture=True)
    assert (result.exit_status, result.stdout) == (3, "3\n")
    assert result.stderr.endswith("cell 2 exits. Code cells left unrun: 1.\n")
