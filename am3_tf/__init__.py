"""AM3: Adaptive Cross-Modal Few-Shot Learning (arXiv 1902.07104) in TensorFlow and Keras 3."""
