"""Networks that turn a picture into a feature vector."""
