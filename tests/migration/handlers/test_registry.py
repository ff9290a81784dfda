import pytest

from tf1_mnist.migration.handlers.matmul import convert_einsum, convert_matmul
from tf1_mnist.migration.handlers.registry import get_handler, register_handler

pytestmark = pytest.mark.unit


def test_second_handler_for_an_op_is_rejected():
    with pytest.raises(ValueError, match="MatMul is handled by convert_matmul"):
        register_handler("MatMul")(convert_einsum)
    assert get_handler("MatMul") is convert_matmul
