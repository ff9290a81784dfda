# Answer recorded on TensorFlow 1.15.5: Keras' private and public names in one model.
import tempfile

import numpy as np
import tensorflow as tf
import tensorflow.python.keras.backend as K
from tensorflow.contrib.keras.api.keras.layers import Input
from tensorflow.keras.layers import Dense
from tensorflow.python import keras
from tensorflow.python.keras.engine.base_layer import Layer
from tensorflow.python.keras.models import Model
from tensorflow.python.keras.optimizers import Adam
from tensorflow.python.keras.utils import to_categorical

draw = np.random.RandomState(0)
images, labels = draw.rand(20, 6), to_categorical(draw.randint(0, 3, 20))
inputs = Input((6,))
model = Model(inputs, keras.layers.Activation("softmax")(Dense(3)(inputs)))
model.compile(Adam(lr=0.1), "categorical_crossentropy")
model.set_weights([draw.randn(6, 3), draw.randn(3)])
print("text", isinstance(model, Layer), K.get_session() is tf.keras.backend.get_session())
print("value", *model.fit(images, labels, 5, 3, verbose=0, shuffle=False).history["loss"])
with tempfile.TemporaryDirectory() as folder:
    for path in folder + "/model.keras", folder + "/model":
        model.save(path)
        with open(path, "rb") as file:
            print("text", file.read(4))
        print("value", *keras.models.load_model(path).predict(images)[0])
