"""Settings and their flags. Nothing here imports TensorFlow."""
