"""Each mismatch of docs/migration.md, and changes late in a run, injected into a rewrite.

A case injects several where they concern different aspects, since each aspect is reported.
"""

import pytest


def create_case(case_id, name, expected, *rewrite_edits, original_edits=(), is_extended=True):
    """`expected` maps each aspect that must differ to its step, and to words of its cause."""
    marks = [pytest.mark.extended] if is_extended else []
    return pytest.param(name, rewrite_edits, original_edits, expected, id=case_id, marks=marks)


GATE_ORDER = "[[0, 2, 1, 3]]"
LOSS_LINE = "    loss = torch.nn.functional.cross_entropy(x @ weights + biases, y)\n"
STEP_LOOP = "for _ in range(300):", "for step in range(300):"
TORCH_STEP = "        optimizer.zero_grad()\n"
KERAS2_OPTIMIZER = "keras.optimizers.Adadelta()"
KERAS3_OPTIMIZER = "keras.optimizers.Adadelta(1.0, epsilon=1e-7)"

CASES = [
    create_case(
        "epsilon, initializer, late batch size and inference mode",
        "mlp_torch",
        {
            "update": (1, "epsilon"),
            "initialization": (1, "initializer"),
            "batch size": (60, "batch size"),
            "inference": (None, "model.eval()"),
        },
        ("1e-8 / math.sqrt(1 - 0.999**step)", "1e-8"),
        ("a=-0.2, b=0.2", "a=-2, b=2"),
        (TORCH_STEP, TORCH_STEP + "        x, y = (x, y) if step < 60 else (x[:125], y[:125])\n"),
        ("model.eval()\n", ""),
        is_extended=False,
    ),
    create_case(
        "Keras' Adam epsilon, all 60,000 images and a continuous schedule",
        "mlp_keras",
        {
            "update": (1, "1e-7"),
            "step count": (441, "55,000"),
            "data": (None, "5,000"),
            "learning rate": (2, "staircase"),
        },
        (", epsilon=1e-8", ""),
        ("x_train[5000:], y_train[5000:]", "x_train, y_train"),
        ("staircase=True", "staircase=False"),
    ),
    create_case(
        "late learning rate and late augmentation",
        "mlp_torch",
        {"learning rate": (71, "schedule"), "data": (None, "augmentation")},
        ("StepLR(optimizer, 100,", "MultiStepLR(optimizer, [70, 200, 300, 400],"),
        (TORCH_STEP, TORCH_STEP + "        x = x if step < 60 else x.flip(3)\n"),
    ),
    create_case(
        "late labels and late loss term",
        "softmax_torch",
        {"data": (61, ""), "loss": (151, "")},
        STEP_LOOP,
        (
            LOSS_LINE,
            "    y = y if step < 60 else y.roll(1)\n"
            + LOSS_LINE.replace(", y)", ", y, label_smoothing=0.1 * (step > 60))"),
        ),
    ),
    create_case(
        "random for balanced batches, and sum for mean",
        "softmax_torch",
        {"loss": (1, "Sum or mean"), "data": (1, "")},
        ("indices[torch.randint(len(indices), (10,))]", "torch.randint(55_000, (10,))"),
        ("biases, y)", "biases, y, reduction='sum')"),
    ),
    create_case(
        "missing bias",
        "softmax_torch",
        {"variables": (1, "bias")},
        (" + biases", ""),
    ),
    create_case(
        "positional loss",
        "softmax_torch",
        {"loss": (1, "swapped arguments")},
        ("x @ weights + biases, y", "torch.eye(10)[y], x @ weights + biases"),
    ),
    create_case(
        "l2_loss halves its sum, and loader era",
        "mlp_keras",
        {"loss": (1, "L2(c / 2)"), "data": (1, "shuffle")},
        ("L2(1e-3 / 2)", "L2(1e-3)"),
        ("epochs=2", "epochs=2, shuffle=False"),
    ),
    create_case(
        "keep_prob as the rate, and unscaled test images",
        "mlp_torch",
        {"loss": (1, "share to keep"), "evaluation data": (None, "preprocessed")},
        ("Dropout(0.2)", "Dropout(0.8)"),
        ('data["x_test"]).unsqueeze(1) / 255', 'data["x_test"]).unsqueeze(1) / 1'),
    ),
    create_case(
        "unscaled pixels",
        "mlp_keras",
        {"inputs": (1, "scales")},
        ("layers.Rescaling(1 / 255),", ""),
    ),
    create_case(
        "late keep_prob in the original",
        "mlp_torch",
        {"loss": (81, "share to keep")},
        original_edits=[("keep_prob: 0.8", "keep_prob: 0.8 if _ < 80 else 0.5")],
    ),
    create_case(
        "batch statistics",
        "batch_norm_keras",
        {"loss": (1, "batch statistics"), "state": (2, "never")},
        original_edits=[("training=is_training", "training=False")],
    ),
    create_case(
        "forgotten UPDATE_OPS, and momentum with a schedule",
        "batch_norm_keras",
        {"state": (2, "UPDATE_OPS"), "update": (51, "whole velocity")},
        (
            "SGD(0.01,",
            "SGD(keras.optimizers.schedules.PiecewiseConstantDecay([49], [0.01, 0.001]),",
        ),
        original_edits=[("tf.get_collection(tf.GraphKeys.UPDATE_OPS)", "[]"), ("< 4", "< 2")],
        is_extended=False,
    ),
    create_case(
        "batch normalization's momentum, and no gradient clipping",
        "batch_norm_torch",
        {"state": (1, "momentum"), "update": (5, "clipping")},
        (", momentum=0.01", ""),
        ("nn.utils.clip_grad_norm_(model.parameters(), 50)", "pass"),
    ),
    create_case(
        "symmetric padding",
        "batch_norm_torch",
        {"loss": (1, "SAME padding"), "state": (1, "")},
        ("(0, 1, 0, 1)", "1"),
    ),
    create_case(
        "gate order, and two trained biases",
        "lstm_torch",
        {"initialization": (1, "Gate order"), "update": (1, "bias_hh")},
        (GATE_ORDER, ""),
        ("model.lstm.bias_hh_l0.requires_grad_(False)", ""),
        is_extended=False,
    ),
    create_case(
        "forget bias, and state order",
        "lstm_torch",
        {"initialization": (1, "Forget bias"), "loss": (1, "state order")},
        ("bias[16:32] += 1", ""),
        ("(h, _)", "(_, h)"),
    ),
    create_case(
        "kernel split, and masked outputs",
        "lstm_keras",
        {"initialization": (1, "kernel split"), "loss": (1, "masked outputs")},
        ("kernel[:28], kernel[28:]", "kernel[16:], kernel[:16]"),
        (", zero_output_for_mask=True", ""),
    ),
    create_case(
        "padding, and a seed in place of the stored weights",
        "lstm_keras",
        {"loss": (1, "sequence_length"), "initialization": (1, "restore")},
        ("ops.less(", "ops.less(0 * "),
        ("lstm.set_weights([kernel[:28], kernel[28:], bias])", ""),
        (
            "from keras import layers, ops",
            "from keras import layers, ops\nkeras.utils.set_random_seed(1)",
        ),
    ),
    create_case(
        "cell clipping",
        "lstm_torch",
        {"loss": (None, "cell clipping")},
        original_edits=[("LSTMCell(16)", "LSTMCell(16, cell_clip=3.0)")],
    ),
    create_case(
        "Adagrad's epsilon",
        "lstm_keras",
        {"update": (1, "no epsilon")},
        ("epsilon=0.0", "initial_accumulator_value=1e-6"),
        original_edits=[("AdagradOptimizer(0.1)", "AdagradOptimizer(0.1, 1e-6)")],
    ),
    create_case(
        "Adadelta's epsilon",
        "lstm_keras",
        {"update": (1, "epsilon is 1e-8")},
        ("Adagrad(0.1, epsilon=0.0)", "Adadelta(0.1)"),
        original_edits=[("Adagrad", "Adadelta")],
    ),
    create_case(
        "columns for rows, and RMSProp's accumulator",
        "gru_keras",
        {"inputs": (1, "columns"), "update": (1, "starts at 1")},
        ("images[:, 10:18]", "tf.transpose(images, [0, 2, 1])[:, 10:18]"),
        ("tf.ones_like", "tf.zeros_like"),
    ),
    create_case(
        "GRU's reset gate and bias",
        "gru_keras",
        {"loss": (1, "reset_after"), "initialization": (1, ""), "update": (1, "")},
        ("reset_after=False", "reset_after=True"),
        ("lambda shape, dtype: tf.constant([1.0] * 24 + [0.0] * 12)", "'zeros'"),
    ),
    create_case(
        "Keras 2's hard sigmoid and RMSprop",
        "keras2_keras",
        {"loss": (1, "hard_sigmoid"), "update": (1, "square root")},
        ("recurrent_activation=apply_hard_sigmoid", "recurrent_activation='hard_sigmoid'"),
        (KERAS3_OPTIMIZER, "keras.optimizers.RMSprop()"),
        original_edits=[(KERAS2_OPTIMIZER, "keras.optimizers.RMSprop()")],
    ),
    create_case(
        "Keras 2's Adagrad",
        "keras2_keras",
        {"update": (1, "square root")},
        (KERAS3_OPTIMIZER, "keras.optimizers.Adagrad(0.01, initial_accumulator_value=0)"),
        original_edits=[(KERAS2_OPTIMIZER, "keras.optimizers.Adagrad()")],
    ),
    create_case(
        "uniform noise in a VAE",
        "vae_torch",
        {"loss": (1, "random_normal")},
        ("randn_like", "rand_like"),
    ),
    create_case(
        "no weight clipping, and other noise",
        "gan_torch",
        {"update": (None, "clips"), "data": (1, "")},
        ("parameter.data.clamp_(-0.08, 0.08)", "pass"),
        ("2 * torch.rand(32, 16) - 1", "torch.randn(32, 16)"),
    ),
]


@pytest.mark.parametrize("name, rewrite_edits, original_edits, expected", CASES)
def test_an_injected_mismatch_is_reported_with_its_step_cause_and_lines(
    verify_programs, name, rewrite_edits, original_edits, expected
):
    result = verify_programs(name, rewrite_edits, original_edits)
    differences = {difference.aspect: difference for difference in result.differences}
    assert (result.verdict, differences.keys()) == ("differs", expected.keys()), result
    for aspect, (step, cause) in expected.items():
        difference = differences[aspect]
        assert step is None or difference.step == step, difference
        assert cause in difference.cause, difference
        assert "_tf1.py, line " in difference.original_location
        assert difference.rewrite_location.startswith(f"{name}.py, line ")
