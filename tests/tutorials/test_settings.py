import pytest

from tf1_mnist import TUTORIALS, InputError

pytestmark = pytest.mark.unit


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("logreg", {"learning_rate": 0}, "above 0"),
        ("logreg", {"learning_rate": float("nan")}, "finite"),
        ("logreg", {"learning_rate": "0.1"}, "finite"),
        ("logreg", {"epochs": 0}, "from 1 to"),
        ("logreg", {"steps": 2.5}, "an integer"),
        ("logreg", {"batch_size": True}, "an integer"),
        ("logreg", {"epochs": 1, "steps": 1}, "one of them"),
        ("logreg", {"hidden": 10}, "no hidden setting"),
        ("logreg", {"momentum": 0.9}, "no setting 'momentum'"),
        ("deep-net", {"hidden": []}, "number of hidden layers"),
        ("deep-net", {"hidden": [10**6]}, "8,192"),
        ("deep-net", {"cell": "basic"}, "no cell setting"),
        ("deep-net", {"initializer": "ones"}, "Choose from"),
        ("lstm", {"hidden": [8, 8]}, "Give one size"),
        ("lstm", {"cell": "block-fused", "rnn": "static"}, "own loop"),
    ],
)
def test_invalid_override_is_rejected(name, overrides, message):
    with pytest.raises(InputError, match=message):
        TUTORIALS[name].settings.apply_overrides(**overrides)


def test_epochs_and_steps_replace_each_other():
    assert TUTORIALS["logreg"].settings.apply_overrides(steps=7).count_steps(55000) == 7
    assert TUTORIALS["zero-init-mlp"].settings.apply_overrides(epochs=2).count_steps(55000) == 1100


def test_restating_the_original_changes_nothing():
    original = TUTORIALS["lstm"].settings
    assert original.apply_overrides(hidden=64, epochs=1, steps=None) == original
