# Answered by Python 3.7, TensorFlow 1.15.5, standalone Keras 2.2.4.
# Also: Keras names its backend, and warns of old spellings.


def show(*values):
    for value in values:
        print("value %.7g" % float(value))


import importlib
import keras
L = keras.layers
x = L.Input((3,))
attempts = [
    lambda: keras.__version__,
    lambda: L.Dense(output_dim=2, init="uniform"),
    lambda: L.Conv2D(2, 3, border_mode="same"),
    lambda: L.Dropout(p=0.5),
    lambda: keras.models.Model(input=x, output=L.Dense(1)(x)),
    lambda: keras.backend.image_dim_ordering(),
]
for name in "layers.embeddings layers.merge layers.wrappers layers.noise utils.vis_utils engine.topology objectives backend.tensorflow_backend wrappers.scikit_learn".split():
    attempts.append(lambda name=name: importlib.import_module("keras." + name))
for attempt in attempts:
    try:
        attempt()
        show(1)
    except Exception:
        show(0)
