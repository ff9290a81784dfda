# Answer recorded on TensorFlow 1.15.5 (Python 3.7.12, NumPy 1.18.5): a custom and a canned Estimator.
# Also: Estimator names its temporary folder.
import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
images, labels = rng.rand(40, 784).astype("float32"), rng.randint(0, 10, 40)
feed = tf.estimator.inputs.numpy_input_fn({"x": images}, labels, batch_size=10, shuffle=False)


def model_fn(features, labels, mode):
    logits = tf.layers.dense(features["x"], 10, kernel_initializer=tf.zeros_initializer())
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    step = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)


columns = [tf.feature_column.numeric_column("x", [784])]
seeded = tf.estimator.RunConfig(tf_random_seed=1)
canned = tf.estimator.DNNClassifier([8], columns, n_classes=10, config=seeded)
for model in [tf.estimator.Estimator(model_fn), canned]:
    result = model.train(feed).evaluate(feed)
    print("value", result["global_step"])
    print("value", result["loss"])
