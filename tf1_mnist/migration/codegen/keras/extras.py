# mypy: ignore-errors
# fmt: off

"""The layers that Keras lacks. This module is never imported: `model.py` includes their source.

Users' `.keras` files store the class names and the constructors' parameter names.
"""

import keras
from keras import layers, ops


def keras2_hard_sigmoid():
    """clip(0.2 x + 0.5, 0, 1). Keras 3's "hard_sigmoid" has a slope of 1/6."""
    return keras.Sequential([layers.Rescaling(0.2, 0.5), layers.ReLU(max_value=1.0)])


@keras.saving.register_keras_serializable()
class Bias(layers.Layer):
    """Adds a bias that belongs to no dense or convolutional layer."""

    def __init__(
        self, shape, bias_initializer="zeros", bias_regularizer=None, **kwargs
    ):
        super().__init__(**kwargs)
        self.bias = self.add_weight(
            shape=shape, initializer=bias_initializer, regularizer=bias_regularizer
        )

    def call(self, x):
        return x + self.bias


@keras.saving.register_keras_serializable()
class LocalResponseNormalization(layers.Layer):
    """Normalizes each channel by its neighboring channels, as `tf.nn.lrn` does."""

    def __init__(self, depth_radius, bias, alpha, beta, **kwargs):
        super().__init__(**kwargs)
        self.radius, self.bias, self.alpha, self.beta = depth_radius, bias, alpha, beta

    def call(self, x):
        squares = ops.pad(ops.square(x), [(0, 0)] * 3 + [(self.radius, self.radius)])
        starts = range(2 * self.radius + 1)
        nearby = sum(squares[..., n : n + x.shape[-1]] for n in starts)
        return x / (self.bias + self.alpha * nearby) ** self.beta


@keras.saving.register_keras_serializable()
class BatchStatisticsNormalization(layers.LayerNormalization):
    """Batch normalization that always uses batch statistics: no moving averages."""

    def call(self, x):
        mean, variance = ops.moments(x, axes=list(range(len(x.shape) - 1)))
        return ops.batch_normalization(
            x, mean, variance, -1, self.beta, self.gamma, self.epsilon
        )


@keras.saving.register_keras_serializable()
class CornerResizing(layers.Layer):
    """Resizes from pixel corners, as TensorFlow 1 did. Keras uses pixel centers."""

    def __init__(self, height, width, interpolation, align_corners, **kwargs):
        super().__init__(**kwargs)
        self.size, self.interpolation = (height, width), interpolation
        self.align_corners = align_corners

    def call(self, x):
        inset = int(self.align_corners)
        for axis, new in enumerate(self.size, start=1):
            old = x.shape[axis]
            positions = ops.arange(new, dtype="float32") * ((old - inset) / (new - inset))
            if self.interpolation == "nearest":
                positions = ops.floor(positions + inset / 2)
            below = ops.cast(positions, "int32")
            fraction = ops.reshape(positions % 1, (-1,) + (1,) * (3 - axis))
            above = ops.take(x, ops.minimum(below + 1, old - 1), axis)
            x = ops.take(x, below, axis) * (1 - fraction) + above * fraction
        return x


@keras.saving.register_keras_serializable()
class TiedDense(layers.Dense):
    """A dense layer that also decodes, with the transpose of the same kernel."""

    # Dense's implementations would omit `decoder_bias`.
    save_own_variables = layers.Layer.save_own_variables
    load_own_variables = layers.Layer.load_own_variables

    def __init__(self, units, use_decoder_bias=True, **kwargs):
        super().__init__(units, **kwargs)
        self.use_decoder_bias = use_decoder_bias

    def build(self, input_shape):
        if self.use_decoder_bias:
            self.decoder_bias = self.add_weight(
                shape=input_shape[-1:], initializer=self.bias_initializer
            )
        super().build(input_shape)
        self.input_spec = None

    def call(self, x, decode=False):
        if not decode:
            return super().call(x)
        x = ops.matmul(x, ops.transpose(self.kernel))
        return x + self.decoder_bias if self.use_decoder_bias else x

    def compute_output_spec(self, x, decode=False):
        return keras.KerasTensor((*x.shape[:-1], self.kernel.shape[0 if decode else 1]))

    def get_config(self):
        return {**super().get_config(), "use_decoder_bias": self.use_decoder_bias}


@keras.saving.register_keras_serializable()
class ExtendedLSTMCell(layers.LSTMCell):
    """An LSTM cell with TF1's peepholes, cell clipping and output projection."""

    def __init__(self, units, peepholes=False, clip=None, projection=None, **kwargs):
        super().__init__(units, **kwargs)
        self.peepholes, self.clip, self.projection = peepholes, clip, projection
        self.output_size = projection or units
        self.state_size = [self.output_size, units]

    def build(self, input_shape):
        def create_weight(shape, initializer=self.kernel_initializer):
            return self.add_weight(shape=shape, initializer=initializer)

        self.kernel = create_weight((input_shape[-1], 4 * self.units))
        self.recurrent_kernel = create_weight(
            (self.output_size, 4 * self.units), self.recurrent_initializer
        )
        self.bias = 0
        if self.use_bias:
            self.bias = create_weight((4 * self.units,), self.bias_initializer)
        if self.use_bias and self.unit_forget_bias:
            self.bias.assign_add(ops.repeat(ops.array([0.0, 1, 0, 0]), self.units))
        self.peephole_kernel = create_weight((3, self.units)) if self.peepholes else None
        if self.projection:
            self.projection_kernel = create_weight((self.units, self.projection))

    def call(self, x, states, training=False):
        h, c = states
        z = ops.matmul(x, self.kernel) + ops.matmul(h, self.recurrent_kernel)
        i, f, new, o = ops.split(z + self.bias, 4, axis=-1)
        peep = self.peephole_kernel if self.peepholes else (0, 0, 0)
        i = self.recurrent_activation(i + peep[0] * c)
        f = self.recurrent_activation(f + peep[1] * c)
        c = f * c + i * self.activation(new)
        if self.clip:
            c = ops.clip(c, -self.clip, self.clip)
        h = self.recurrent_activation(o + peep[2] * c) * self.activation(c)
        if self.projection:
            h = ops.matmul(h, self.projection_kernel)
        return h, [h, c]

    def get_config(self):
        names = "peepholes", "clip", "projection"
        return super().get_config() | {name: getattr(self, name) for name in names}
