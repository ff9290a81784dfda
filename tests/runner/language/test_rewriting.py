"""The rewriter's fast paths preserve results, and plain Python is not rewritten."""

import ast
import logging
import runpy
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from tf1_mnist.runner.language import helpers, rewritten_files, type_inference
from tf1_mnist.runner.language.promotion import NUMPY_2
from tf1_mnist.runner.language.source_translator import SourceTranslator

generator = runpy.run_path(str(Path(__file__).with_name("program_generator.py")))


@pytest.fixture(autouse=True)
def unpatched_interpreter(monkeypatch):
    monkeypatch.setattr("tf1_mnist.runner.language.python2_runtime.prepare_process", lambda: None)
    monkeypatch.setattr(rewritten_files, "register_file", lambda *_, **__: None)
    helpers.install_helpers()


def compile_translated(source, python=3):
    return compile(SourceTranslator(python).translate_source(source, "<test>"), "<test>", "exec")


def execute_code(code):
    namespace = {"np": np}
    try:
        with np.errstate(all="ignore"):
            exec(code, namespace)
    except (ArithmeticError, TypeError) as error:
        return namespace["log"], type(error)
    return namespace["log"], None


def test_programs_of_plain_numbers_match_unmodified_python():
    for seed in range(60):
        source = generator["generate_program"](seed, generator["PLAIN"])
        assert execute_code(compile_translated(source)) == execute_code(source), source


@pytest.mark.parametrize("python", [2, 3])
def test_fast_paths_match_routing_every_operator_through_helpers(python, monkeypatch):
    for seed in range(60):
        source = generator["generate_program"](seed, generator["PLAIN"] + generator["NUMPY"])
        with monkeypatch.context() as patch:
            patch.setattr(type_inference, "infer_types", lambda *_: {})
            patch.setattr(
                "tf1_mnist.runner.language.guards.OperandGuard.add_operand",
                lambda _, node, **__: node,
            )
            patch.setattr(
                "tf1_mnist.runner.language.guards.OperandGuard.build_conditional",
                lambda *args: args[2],
            )
            reference = compile_translated(source, python)
        assert execute_code(compile_translated(source, python)) == execute_code(reference), source


@pytest.mark.unit
def test_arithmetic_on_inferred_plain_types_is_not_rewritten():
    source = """
def count(n):
    total, text = 0.0, ""
    for i in range(9):
        if i % 2 and len(text) < 5:
            total += i / 3 - 1
            text += str(i) + ","
    return total * 2
"""
    assert ast.dump(SourceTranslator(3).translate_source(source, "<test>")) == ast.dump(
        ast.parse(source)
    )


@pytest.mark.parametrize("python", [2, 3])
@pytest.mark.unit
def test_plain_values_of_unknown_type_call_no_helper(python):
    source = "def f(a, b):\n    a[0] += a[1] * b / 2\n    return a[0] < b, float(b), '%d' % b"
    exec(compile_translated(source, python), namespace := {})
    entered = []
    sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code.co_name))
    namespace["f"]([1, 2.5], 3)
    sys.setprofile(None)
    assert entered == ["f"]


@pytest.mark.parametrize("statement", ["text += piece", "text = text + same(piece)"])
@pytest.mark.unit
def test_appending_to_text_does_not_copy_it(statement):
    source = f"""
def elsewhere():
    global text
def same(piece):
    return piece
def build(text, pieces):
    for piece in pieces:
        {statement}
"""
    exec(compile_translated(source), namespace := {})
    tracemalloc.start()
    namespace["build"]("", ["x" * 1000] * 1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5e6  # A copy would double the million characters.


@pytest.mark.unit
def test_long_sums_and_deep_loops_are_supported():
    loops = "".join(f"{' ' * n}for _ in 'a':\n{' ' * n} u{n} = 0\n" for n in range(18))
    updates = "; ".join(f"u{n} += a[0]" for n in range(18))
    source = f"{loops}{' ' * 18}{updates}\ntotal = {' + '.join(['abs(a[0])'] * 100)}"
    exec(compile_translated(source), namespace := {"a": [2]})
    assert (namespace["u17"], namespace["total"]) == (2, 200)


@pytest.mark.unit
def test_operators_and_calls_keep_their_evaluation_order():
    source = """
class Op:
    def __init__(self, name): order.append(name)
    def __add__(self, other): return Op("add")
    def __mul__(self, other): return Op("mul")
x = Op("x")
x * 2 + Op("noise") * x + sum((Op("term") for _ in range(2)), x)
"""
    exec(compile_translated(source), candidate := {"order": []})
    exec(source, reference := {"order": []})
    assert candidate["order"] == reference["order"]


@pytest.mark.unit
def test_temporaries_are_released_and_invisible():
    source = """
import weakref
def fresh():
    watched.append(weakref.ref(array := np.ones(3)))
    return array
def names(a):
    b = a[0] + a[1]
    return sorted(locals())
class Sizes:
    both = [len(watched) + n for n in (watched.__len__() + 1,)]
total = fresh() * 2 + fresh()
"""
    exec(compile_translated(source), namespace := {"np": np, "watched": []})
    assert [reference() for reference in namespace["watched"]] == [None, None]
    assert namespace["names"]([1, 2]) == ["a", "b"]
    assert not [name for name in vars(namespace["Sizes"]) if "tf1" in name]


@pytest.mark.skipif(not NUMPY_2, reason="Python 3's operators are not rewritten")
@pytest.mark.unit
def test_numba_functions_are_not_rewritten():
    functions = "@nb.njit(cache=True)\ndef f(a):\n    return a + 1\n\ndef g(a):\n    return a + 1\n"
    source = f"import numba as nb\n\n{functions}nb.jit(g)"
    assert ast.unparse(SourceTranslator(3).translate_source(source, "<test>")) == source
    assert "__tf1__" in ast.unparse(SourceTranslator(3).translate_source(functions, "<test>"))


@pytest.mark.unit
def test_each_rewrite_and_the_version_indicator_are_logged_with_their_lines(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("tf1_mnist"), "propagate", True)
    with caplog.at_level(logging.DEBUG, logger="tf1_mnist"):
        SourceTranslator(None).translate_source(
            "x = 1\nfor i in xrange(3):\n    x = i / 2", "lesson.py"
        )
    assert "lesson.py:2: `xrange` indicates Python 2" in caplog.messages
    assert "lesson.py:3: `/` between integers becomes `//`" in caplog.messages
