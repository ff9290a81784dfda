import pytest
from recorder.subjects import RECORDED
from support import run_python

from tf1_mnist import convert, parity
from tf1_mnist.tf_compat.imports import tf

AFTER_ENABLE = """
import tf1_mnist
tf1_mnist.enable()
print("pass", file=open("program.py", "w"), flush=True)
for attempt in [
    lambda: tf1_mnist.parity("logreg"),
    lambda: tf1_mnist.check_parity(None, None, [], inputs=None, logits=None),
    lambda: tf1_mnist.migrate("program.py", "out"),
]:
    try:
        attempt()
    except tf1_mnist.InputError as error:
        print(error)
"""


def test_a_process_with_the_old_keras_gets_the_cause_and_the_remedy(keras, tmp_path):
    lines = run_python(AFTER_ENABLE, tmp_path).stdout.splitlines()
    assert len(lines) == 3 and all("%load_ext" in line and "restart" in line for line in lines)


@pytest.fixture
def environments(keras, monkeypatch):
    """Whether TensorFloat-32 was enabled, and the requested device, at each call of a `Dense`."""
    from tensorflow.python.eager import context

    recorded, call = [], keras.layers.Dense.call

    def record_call(self, inputs, training=None):
        if not isinstance(inputs, keras.KerasTensor):
            with tf.init_scope():
                device_type = context.context().device_spec.device_type
            recorded.append(
                (tf.config.experimental.tensor_float_32_execution_enabled(), device_type)
            )
        return call(self, inputs)

    monkeypatch.setattr(keras.layers.Dense, "call", record_call)
    return recorded


def test_convert_verifies_on_the_cpu_without_tensor_float_32(environments, tmp_path):
    convert(RECORDED / "lstm-tf1.15.5", tmp_path)
    assert set(environments) == {(False, "CPU")}
    assert tf.config.experimental.tensor_float_32_execution_enabled()


def test_parity_verifies_on_the_cpu_without_tensor_float_32(environments):
    assert parity("logreg")["logreg"].agrees
    assert set(environments) == {(False, "CPU")}
    assert tf.config.experimental.tensor_float_32_execution_enabled()
