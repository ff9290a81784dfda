import numpy as np
import pytest

from tf1_mnist.migration.ir.nodes import Dependency, Node, create_constant
from tf1_mnist.migration.rewriters.matching import match_pattern

pytestmark = pytest.mark.unit

DATA = Node("Input", [], np.ones(3), dependencies=Dependency.DATA)
ONES = create_constant(np.ones(3))


def create_node(op, *inputs):
    return Node(op, list(inputs), np.ones(3))


@pytest.mark.parametrize(("op", "expected"), [("Mul", [{"x": DATA}]), ("Div", [])])
def test_only_commutative_ops_match_swapped_operands(op, expected):
    assert match_pattern(create_node(op, ONES, DATA), (op, "x", 1)) == expected


def test_repeated_name_must_capture_the_same_node():
    pattern = ("Sub", "x", "x")
    assert match_pattern(create_node("Sub", DATA, DATA), pattern) == [{"x": DATA}]
    assert match_pattern(create_node("Sub", DATA, ONES), pattern) == []
