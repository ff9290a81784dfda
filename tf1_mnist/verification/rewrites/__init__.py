"""`verify`: compares a Keras 3 or PyTorch rewrite with its TensorFlow 1 original."""
