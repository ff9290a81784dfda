import pytest
from nbformat.v4 import new_code_cell, new_notebook

from tf1_mnist.runner.notebooks import cell_plan

pytestmark = pytest.mark.unit


@pytest.mark.parametrize(
    "sources, marks, all_cells, run",
    [
        (["a = 1", "b", "a"], "x.x", False, [1, 3]),
        (["a = 1", "b", "a"], "x.x", True, [1, 2, 3]),
        (["a = 1", "b", "a"], "...", False, [1, 2, 3]),
        (["import os", "def f(): os", "%time 1\nprint f()"], "..x", False, [1, 2, 3]),
        (["x = broken(x)", "def f(x): return x", "x = 1; f(x)"], ".xx", False, [2, 3]),
        (["a = 1", "a = broken()", "a"], "x.x", False, [1, 3]),
        (["a = 1", "tf.Session().run(a)", "plot()"], "x..", False, [1, 2]),
        (["tf.Session()", "tf.Session().run(broken)"], "x.", False, [1]),
        (["tf.Session()", "tf.global_variables_initializer().run()", "0"], "x.x", False, [1, 2, 3]),
        (["step = sgd.minimize(0)", "s.run([0, step])", "step.run()"], "x..", False, [1, 2]),
        (["step = sgd.minimize(0)", "s.run([0, step])", "step.run()"], "x.x", False, [1, 3]),
    ],
)
def test_unexecuted_cells_run_only_if_required(sources, marks, all_cells, run):
    notebook = new_notebook(
        cells=[
            new_code_cell(source, execution_count=1 if mark == "x" else None)
            for source, mark in zip(sources, marks, strict=True)
        ]
    )
    assert cell_plan.plan_cells(notebook, all_cells=all_cells).run == run
