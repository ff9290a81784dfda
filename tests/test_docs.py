"""The docs' snippets run, their quotations are the source's, and their measurements are current."""

import re
import runpy

import pytest
from support import ROOT, run_python

PAGES = {path.name: path for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}


def read_page(page):
    return PAGES[page].read_text(encoding="utf-8")


@pytest.mark.parametrize("page", ["rnn.md", "parity.md", "python.md"])
def test_python_blocks_run(keras, page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", read_page(page), re.DOTALL)
    assert blocks
    run_python("\n".join(blocks), tmp_path)


@pytest.mark.parametrize("page", PAGES)
def test_link_targets_exist(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", read_page(page)):
        name, _, anchor = target.partition("#")
        path = PAGES[page].parent / name if name else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            slugs = [
                re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
            assert anchor in slugs, target


def test_side_by_side_tables_quote_the_source():
    tables = re.findall(
        r"^\| \| \[TF1\].*?\n\n", read_page("migration.md"), re.DOTALL | re.MULTILINE
    )
    assert len(tables) == 4
    for table in tables:
        header, _, *rows = (line.split("|")[2:-1] for line in table.strip().splitlines())
        paths = [ROOT / "docs" / re.search(r"\((.*)\)", cell)[1] for cell in header]
        for row in rows:
            for cell, path in zip(row, paths, strict=True):
                source = path.read_text(encoding="utf-8")
                assert all(code in source for code in re.findall("`(.*?)`", cell)), (cell, path)


def test_mismatch_table_matches_the_measurements(keras):
    measured = runpy.run_path(str(ROOT / "tools/measure_mismatches.py"))["measure_mismatches"]()
    documented = re.findall(
        r"^\| ([^|]+) \|.*\*\*([\d.]+)", read_page("migration.md"), re.MULTILINE
    )
    # The table has two significant digits, so its rounding error is at most 5%.
    assert {mismatch: float(size) for mismatch, size in documented} == pytest.approx(
        measured, rel=0.05
    )


ERROR_SCRIPT = """
import keras, numpy as np, tensorflow as tf, tensorflow.compat.v1 as v1

def build_positional_loss():
    with v1.Graph().as_default():
        loss = v1.nn.softmax_cross_entropy_with_logits(v1.Variable([[1.0, 2.0]]), [[0.0, 1.0]])
        v1.train.AdamOptimizer().minimize(loss)

def restore_renamed_variable():
    with v1.Graph().as_default(), v1.Session() as session:
        v1.Variable(v1.zeros([92, 256]), name="rnn/lstm_cell/kernel")
        v1.train.Saver().restore(session, CHECKPOINT)

model = keras.Sequential([keras.Input((28, 28)), keras.layers.LSTM(64)])
for code in [
    "from tensorflow.examples.tutorials.mnist import input_data",
    "tf.placeholder",
    "v1.placeholder('float')",
    "tf.contrib",
    "v1.layers.dense",
    "build_positional_loss()",
    "print 'hello'",
    "xrange",
    "np.int",
    "restore_renamed_variable()",
    "model.load_weights(CHECKPOINT)",
    "model.layers[0].set_weights([np.zeros((92, 256)), np.zeros(256)])",
    "keras.layers.LSTM(64, time_major=True)",
]:
    try:
        exec(code)
    except Exception as error:
        print(repr(str(error)).replace("\\\\'", "'"))
"""


def test_listed_error_messages_match_the_raised_ones(keras, tmp_path):
    section = read_page("migration.md").split("## Error messages")[1].split("\n## ")[0]
    listed = re.findall(r"^\| `(.*?)`", section, re.MULTILINE)
    checkpoint = str(ROOT / "legacy_ref/recorded/lstm-tf1.0.1/model.ckpt")
    raised = run_python(
        f"CHECKPOINT = {checkpoint!r}\n{ERROR_SCRIPT}", tmp_path
    ).stdout.splitlines()
    assert [pair for pair in zip(listed, raised, strict=True) if pair[0] not in pair[1]] == []
