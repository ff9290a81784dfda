"""The quiet TensorFlow import, and adapters for private TensorFlow APIs. Nothing is patched."""
