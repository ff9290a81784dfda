# Answer recorded on TensorFlow 1.15.5 (Python 3.7.12, NumPy 1.18.5), the same with TFLearn 0.3.2 and 0.5.0: a TFLearn convnet.
# Also: TFLearn logs its progress.
import numpy as np
import tflearn

rng = np.random.RandomState(0)
images, labels = rng.rand(20, 28, 28, 1), np.eye(10)[rng.randint(0, 10, 20)]
net = tflearn.input_data([None, 28, 28, 1])
net = maps = tflearn.conv_2d(net, 2, 3, activation="relu")
net = tflearn.fully_connected(tflearn.max_pool_2d(net, 2), 10, "softmax", weights_init="zeros")
model = tflearn.DNN(tflearn.regression(net, optimizer="sgd", learning_rate=0.1, shuffle_batches=False))
model.set_weights(maps.W, rng.normal(0, 0.3, (3, 3, 1, 2)))
model.fit(images, labels, n_epoch=2, batch_size=20, shuffle=False, snapshot_epoch=False)
print()
print("value", np.max(model.predict(images[:1])))
