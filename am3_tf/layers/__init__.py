"""The parts of AM3 and TADAM, written with keras.ops."""
