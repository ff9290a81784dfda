"""The tutorials in Keras 3. Each module needs only Keras and NumPy, so it can be copied out."""
