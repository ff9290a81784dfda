"""A stateless loop under `jax.jit`, for Keras' JAX back end."""

import jax
import keras
import numpy as np
from keras import layers

(x_train, y_train), (x_test, _) = keras.datasets.mnist.load_data()
x_train, x_test = (np.float32(x.reshape(-1, 784) / 255) for x in (x_train, x_test))
model = keras.Sequential(
    [keras.Input((784,)), layers.Dense(32, "relu"), layers.Dropout(0.3), layers.Dense(10)]
)
optimizer = keras.optimizers.SGD(0.1)
optimizer.build(model.trainable_variables)


def compute_loss(weights, seeds, images, labels):
    logits, seeds = model.stateless_call(weights, seeds, images, training=True)
    return keras.losses.SparseCategoricalCrossentropy(from_logits=True)(labels, logits), seeds


@jax.jit
def train_step(state, images, labels):
    weights, seeds, slots = state
    gradients, seeds = jax.grad(compute_loss, has_aux=True)(weights, seeds, images, labels)
    weights, slots = optimizer.stateless_apply(slots, gradients, weights)
    return weights, seeds, slots


groups = model.trainable_variables, model.non_trainable_variables, optimizer.variables
state = [[variable.value for variable in group] for group in groups]
for _ in range(2):
    for batch in np.split(np.random.permutation(1000), range(32, 1000, 32)):
        state = train_step(state, x_train[batch], y_train[batch])
print(model.stateless_call(state[0], state[1], x_test[:500])[0].shape)
