"""The ResNet-12 of TADAM and AM3."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from am3_tf import kernels
from am3_tf.kernels.portable import Tensor
from am3_tf.layers.normalized import NormalizedConv, Shape

DEPTH = 3  # 3x3 convolutions in a block

Conditioning = Sequence[tuple[Tensor, Tensor]]


class Block(keras.layers.Layer):
    """[B, H, W, C] to [B, H/stride, W/stride, width], which is then max-pooled by `pool`.

    Conditioning is a (scale, shift) for each convolution: [B, 1, 1, width] or, where all
    the pictures share it outside training, [width].
    """

    def __init__(
        self, width: int, penalty: float, stride: int, onednn: bool, fuse: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.width, self.stride, self.fuse = width, stride, fuse
        options = {"onednn": onednn, "dtype": self.dtype_policy}
        # A strided window overlaps its neighbours, so that no edge falls between two.
        windows = [(max(3, 2 * stride - 1), stride), *[(3, 1)] * (DEPTH - 1)]
        self.convs = [
            NormalizedConv(width, penalty, *window, name=f"conv{i}", **options)
            for i, window in enumerate(windows)
        ]
        self.shortcut = NormalizedConv(width, penalty, size=1, name="shortcut", **options)

    def build(self, x_shape: Shape) -> None:
        self.shortcut.build(x_shape)
        for i, conv in enumerate(self.convs):
            conv.build((self.width,) if i else x_shape)

    def call(
        self, x: Tensor, conditioning: Conditioning = (), training: bool = False, pool: int = 1
    ) -> Tensor:
        y = x
        if self.stride > 1:
            x = ops.average_pool(x, self.stride, self.stride, "same", "channels_last")
        for i, conv in enumerate(self.convs):
            pair = conditioning[i] if conditioning else ()
            if pair and len(pair[0].shape) == 1:
                paths, pair = [conv(y, then=pair)], ()
            else:
                paths = [conv(y, training=training, parts=True)]
            if last := i == DEPTH - 1:
                paths.append(self.shortcut(x, training=training, parts=True))
            y = kernels.activate(paths, pair, pool if last else 1, fuse=training and self.fuse)
        return y


class ResNet12(keras.layers.Layer):
    """Raw 0-255 pictures [T, M, H, W, 3] to float32 features [T, M, widths[-1]].

    `conditioning` holds a pair (γ, β), each [T, width], for each of `conditioned_widths`.
    Batch statistics span all T·M pictures, which are divided among the replicas.
    `strides` shrink each block's input: the first by a strided convolution, the rest by
    max-pooling. The default is the paper's 1, 2, 2, 2.
    """

    def __init__(
        self,
        widths: Sequence[int],
        penalty: float,
        onednn: bool = False,
        strides: Sequence[int] = (),
        xla: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(autocast=False, **kwargs)
        self.widths, self.penalty, self.onednn, self.xla = tuple(widths), penalty, onednn, xla
        self.strides = tuple(strides) or (1, *[2] * (len(widths) - 1))
        options = {"onednn": onednn, "fuse": onednn or xla, "dtype": self.dtype_policy}
        self.blocks = [
            Block(width, penalty, 1 if i else self.strides[0], name=f"block{i}", **options)
            for i, width in enumerate(widths)
        ]

    @property
    def conditioned_widths(self) -> list[int]:
        return [width for width in self.widths for _ in range(DEPTH)]

    def build(self, images_shape: Shape) -> None:
        for block, channels in zip(self.blocks, (images_shape[-1], *self.widths), strict=False):
            block.build((channels,))

    def maps(
        self, images: Tensor, conditioning: Conditioning = (), training: bool = False
    ) -> Tensor:
        """The last block's output [B, h, w, width], for this replica's share of the pictures."""
        tasks, count, *picture = ops.shape(images)

        def per_picture(values: Tensor) -> Tensor:
            if images.shape[0] == 1 and not training:
                return values[0]
            width = values.shape[-1]
            rows = ops.broadcast_to(values[:, None], (tasks, count, width))
            return kernels.own_rows(ops.reshape(rows, (-1, 1, 1, width)))

        pairs = [(per_picture(1 + gamma), per_picture(beta)) for gamma, beta in conditioning]
        x = ops.cast(kernels.own_rows(ops.reshape(images, (-1, *picture))), self.compute_dtype)
        for i, (block, pool) in enumerate(zip(self.blocks, (*self.strides[1:], 1), strict=True)):
            x = block(x, pairs[i * DEPTH : (i + 1) * DEPTH], training=training, pool=pool)
        return x

    def call(
        self, images: Tensor, conditioning: Conditioning = (), training: bool = False
    ) -> Tensor:
        tasks, count = ops.shape(images)[:2]
        last = self.maps(images, conditioning, training)
        features = ops.mean(ops.cast(last, "float32"), axis=(1, 2))
        features = kernels.all_rows(features, tasks * count)
        return ops.reshape(features, (tasks, count, self.widths[-1]))

    def get_config(self) -> dict[str, Any]:
        names = ("widths", "penalty", "onednn", "strides", "xla")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}
