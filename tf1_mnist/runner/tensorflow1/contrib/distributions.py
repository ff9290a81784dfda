"""The vector distributions of `tf.contrib` that variational autoencoders use."""

import tensorflow.compat.v1 as tf

from tf1_mnist.runner.tensorflow1.type_aliases import TensorLike


class Independent:
    """Reinterprets the last batch axes of a distribution as event axes."""

    def __init__(
        self,
        distribution: tf.distributions.Distribution,
        reinterpreted_batch_ndims: int | None = None,
        **_: object,
    ) -> None:
        self.distribution = distribution
        if reinterpreted_batch_ndims is None:
            reinterpreted_batch_ndims = len(distribution.batch_shape) - 1
        self._axes = list(range(-reinterpreted_batch_ndims, 0))
        for name in ("sample", "mean", "mode", "stddev", "variance"):
            setattr(self, name, getattr(distribution, name))

    def log_prob(self, value: TensorLike) -> tf.Tensor:
        return tf.reduce_sum(self.distribution.log_prob(value), self._axes)

    def prob(self, value: TensorLike) -> tf.Tensor:
        return tf.exp(self.log_prob(value))

    def entropy(self) -> tf.Tensor:
        return tf.reduce_sum(self.distribution.entropy(), self._axes)

    def kl_divergence(self, other: "Independent", name: str | None = None) -> tf.Tensor:
        divergences = self.distribution.kl_divergence(other.distribution)
        return tf.reduce_sum(divergences, self._axes, name=name)


class MultivariateNormalDiag(Independent):
    """A multivariate normal distribution with a diagonal covariance matrix."""

    def __init__(
        self,
        loc: TensorLike = None,
        scale_diag: TensorLike = None,
        scale_identity_multiplier: TensorLike = None,
        **_: object,
    ) -> None:
        scales = [] if scale_diag is None else [scale_diag]
        if scale_identity_multiplier is not None:
            scales.append(tf.expand_dims(scale_identity_multiplier, -1))
        scale = tf.abs(sum(scales)) if scales else tf.ones_like(loc)
        self.loc = tf.zeros_like(scale) if loc is None else tf.convert_to_tensor(loc)
        super().__init__(tf.distributions.Normal(self.loc, scale), 1)


tf.distributions.RegisterKL(Independent, Independent)(Independent.kl_divergence)
