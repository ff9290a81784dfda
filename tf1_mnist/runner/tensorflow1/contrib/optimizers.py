"""The optimizers of `tf.contrib.opt`, on the kernels that TensorFlow still has for them."""

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.ops import gen_training_ops as kernels
from tensorflow.python.ops.resource_variable_ops import is_resource_variable

from tf1_mnist.runner.errors import UnsupportedError
from tf1_mnist.runner.patching.wrappers import Function


class _AdamVariant(tf.train.AdamOptimizer):
    def _apply_kernel(
        self,
        kernel: Function,
        grad: tf.Tensor,
        var: tf.Variable,
        *,
        power_count: int,
        **options: Any,
    ) -> Any:
        state = [var, self.get_slot(var, "m"), self.get_slot(var, "v")]
        hyperparameters = self._lr_t, self._beta1_t, self._beta2_t, self._epsilon_t
        scalars = (*self._get_beta_accumulators()[:power_count], *hyperparameters)
        return kernel(
            *(variable.handle if is_resource_variable(var) else variable for variable in state),
            *(tf.cast(scalar, grad.dtype.base_dtype) for scalar in scalars),
            grad,
            use_locking=self._use_locking,
            **options,
        )

    def _apply_sparse_shared(self, *_: object) -> None:
        raise UnsupportedError(f"{type(self).__name__} does not support embeddings. Use Adam.")


class LazyAdamOptimizer(_AdamVariant):
    """Adam, from which it differed only for sparse gradients."""


class NadamOptimizer(_AdamVariant):
    """Adam with Nesterov momentum."""

    def _apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> Any:
        return self._apply_kernel(
            kernels.apply_adam, grad, var, power_count=2, use_nesterov=True
        ).op

    def _resource_apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> Any:
        return self._apply_kernel(
            kernels.resource_apply_adam, grad, var, power_count=2, use_nesterov=True
        )


class AdaMaxOptimizer(_AdamVariant):
    """Adam with the infinity norm."""

    def _apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> Any:
        return self._apply_kernel(kernels.apply_ada_max, grad, var, power_count=1).op

    def _resource_apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> Any:
        return self._apply_kernel(kernels.resource_apply_ada_max, grad, var, power_count=1)


def extend_with_decoupled_weight_decay(base_optimizer: Any) -> type:
    """Return a subclass that takes `weight_decay` first and decays variables before each update."""

    class WithWeightDecay(base_optimizer):
        def __init__(self, weight_decay: Any, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            self._weight_decay, self._decay_variables = weight_decay, None

        def minimize(self, *args: Any, decay_var_list: Any = None, **kwargs: Any) -> Any:
            self._decay_variables = decay_var_list
            return super().minimize(*args, **kwargs)

        def apply_gradients(
            self, grads_and_vars: Any, *args: Any, decay_var_list: Any = None, **kwargs: Any
        ) -> Any:
            self._decay_variables = decay_var_list or self._decay_variables
            return super().apply_gradients(grads_and_vars, *args, **kwargs)

        def _depend_on_decay(self, var: tf.Variable) -> Any:
            if self._decay_variables and not any(
                var is decayed for decayed in self._decay_variables
            ):
                return tf.control_dependencies([])
            rate = self._call_if_callable(self._weight_decay)
            return tf.control_dependencies([var.assign_sub(rate * var)])

        def _apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> Any:
            with tf.control_dependencies([grad]), self._depend_on_decay(var):
                return super()._apply_dense(grad, var)

        def _resource_apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> Any:
            with tf.control_dependencies([grad]), self._depend_on_decay(var):
                return super()._resource_apply_dense(grad, var)

        def _apply_sparse(self, *_: object) -> None:
            raise UnsupportedError("Weight decay does not support embeddings. Use an L2 loss.")

        _resource_apply_sparse = _apply_sparse

    return WithWeightDecay


AdamWOptimizer = extend_with_decoupled_weight_decay(tf.train.AdamOptimizer)
MomentumWOptimizer = extend_with_decoupled_weight_decay(tf.train.MomentumOptimizer)
