"""The files of an export, known without importing TensorFlow."""

FORMAT_VERSION = 1
ABOUT = "assets.extra/am3.json"
FILES = {"saved_model.pb", "fingerprint.pb", "variables", "assets", "assets.extra"}
