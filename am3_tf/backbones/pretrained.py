"""A frozen pretrained encoder, in place of the ResNet-12."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

from am3_tf import kernels
from am3_tf.inputs import hubs
from am3_tf.kernels.portable import Tensor

PREPROCESSOR = "preprocessor_config.json"  # of a model in Hugging Face's format

Encode = Callable[[Tensor], Tensor]


class Pretrained(keras.layers.Layer):
    """Raw 0-255 pictures [T, M, H, W, 3] to float32 features [T, M, width].

    `handle` is KerasHub's, TensorFlow Hub's or a folder, and pictures are resized to `size`.
    Runs store only `fingerprint`, by which they know the encoder's weights again.
    """

    def __init__(self, handle: str, size: int, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.handle, self.size = handle, size
        with hubs.loading("backbone", handle, "backbone"):
            if hubs.is_module(handle):
                self.encoder, encode = hubs.load_module(handle)
                self.encode: Encode = lambda pixels: encode(pixels / 255)  # TF Hub's convention
                weights = hubs.module_weights(self.encoder)
                shape = self.encode(ops.zeros((2, size, size, 3))).shape
                self.least = 2
            else:
                self.encoder, self.encode = from_preset(handle, size, self.dtype_policy.name)
                weights, shape = self.encoder.weights, self.encoder.output.shape
                self.least = 1 if fill_patches(self.encoder) else 2
            self.width = pooled(ops.zeros((1, *[2] * (len(shape) - 2), shape[-1]))).shape[-1]
        self.trainable = False
        # Not a hash: resized position embeddings are rounded differently on each machine.
        total = sum(np.abs(weight.numpy()).sum(dtype=np.float64) for weight in weights)
        self.fingerprint = self.add_weight(
            (), keras.initializers.Constant(total), "float32", trainable=False, name="fingerprint"
        )
        self.built = True

    def call(self, images: Tensor, training: bool = False) -> Tensor:
        tasks, count, *picture = ops.shape(images)
        pixels = ops.cast(ops.reshape(images, (-1, *picture)), "float32")
        if tuple(images.shape[2:4]) != (self.size, self.size):
            pixels = ops.image.resize(
                pixels, (self.size,) * 2, "bicubic", antialias=True, data_format="channels_last"
            )
        features = kernels.filled(
            lambda batch: pooled(ops.cast(self.encode(batch), "float32")), pixels, self.least
        )
        return ops.reshape(features, (tasks, count, self.width))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "handle": self.handle, "size": self.size}


def pooled(output: Tensor) -> Tensor:
    """One vector a picture, from feature maps, from tokens, or as given."""
    if len(output.shape) == 3:  # the class token beside the mean patch, as DINOv2's authors do
        return ops.concatenate([output[:, 0], ops.mean(output[:, 1:], axis=1)], axis=-1)
    return ops.mean(output, axis=(1, 2)) if len(output.shape) == 4 else output


def from_preset(handle: str, size: int, policy: str) -> tuple[keras.Model, Encode]:
    import keras_hub

    model = keras_hub.models.Backbone.from_preset(handle, image_shape=(size, size, 3), dtype=policy)
    if converter := keras_hub.layers.ImageConverter.from_preset(handle):
        scale, offset = converter.scale or 1.0, converter.offset or 0.0
    else:
        scale, offset = stated_scaling(handle)

    def encode(pixels: Tensor) -> Tensor:
        scaled = pixels * np.float32(scale) + np.float32(offset)
        return model(keras.tree.map_structure(lambda _: scaled, model.input), training=False)

    return model, encode


def fill_patches(model: keras.Model) -> bool:
    """Fills the batch for a transformer's one convolution, so that a lone photo costs half."""
    layers = [layer for layer in model._flatten_layers() if hasattr(layer, "kernel_size")]
    if [type(layer) for layer in layers] != [keras.layers.Conv2D]:
        return False
    convolve = layers[0].convolution_op
    layers[0].convolution_op = lambda x, kernel: kernels.filled(lambda y: convolve(y, kernel), x)
    return True


def stated_scaling(handle: str) -> tuple[np.ndarray, np.ndarray]:
    """KerasHub leaves this file unread."""
    file = Path(handle) / PREPROCESSOR
    if handle.startswith("hf://"):
        import huggingface_hub

        file = Path(huggingface_hub.hf_hub_download(handle.removeprefix("hf://"), PREPROCESSOR))
    stated = json.loads(file.read_bytes())
    mean, deviation = np.array(stated["image_mean"]), np.array(stated["image_std"])
    return 1 / (255 * deviation), -mean / deviation
