"""The tutorial's Keras 3 model under `fit`, with 50 steps for each call into TensorFlow."""

import importlib

import keras
import numpy as np
import workload
from step_timer import StepTimer

from tf1_mnist.data.loader import to_one_hot


class TimerCallback(keras.callbacks.Callback):
    def on_train_batch_end(self, batch: int, logs: object = None) -> None:
        timer.record_progress(int(self.model.optimizer.iterations))


model_module = importlib.import_module(
    f"tf1_mnist.migration.keras_models.{workload.name.replace('-', '_')}"
)
images, labels = workload.get_pixels(workload.train), to_one_hot(workload.train.labels, np.float32)
timer = StepTimer()
model = model_module.build_model()
model.compile(model.optimizer, model.loss, steps_per_execution=50)
batch_size = workload.settings.batch_size
model.fit(
    images, labels, batch_size, workload.settings.epochs, verbose=0, callbacks=[TimerCallback()]
)
predictions = np.argmax(model(workload.get_pixels(workload.test)), axis=1)
timer.print_metrics(np.mean(predictions == workload.test.labels))
