"""The other libraries of TensorFlow 1 programs: Keras, Estimator, NumPy, Matplotlib and more."""
