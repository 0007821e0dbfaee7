"""Pretraining batches: which pictures, and how each is cropped, turned and recoloured."""

import dataclasses

import numpy as np

from am3_tf.config.train import TrainConfig
from am3_tf.data.sampling import Draw, generator
from am3_tf.records.reader import Split

TURNS = 4
ASPECT = 4 / 3  # of the least square crop
GREY = np.array([[0.299] * 3, [0.587] * 3, [0.114] * 3])  # a row of RGB times this is its grey


@dataclasses.dataclass(frozen=True)
class Crops:
    """Every picture once an epoch. The pipeline makes `images` [1, B, size, size, 3] of a draw.

    `labels` [1, B] are class · TURNS + turn, where turn says which way a picture's top points:
    up, down, left or right. The first `sideways` pictures are transposed after cropping.
    """

    split: Split
    config: TrainConfig
    size: int

    @property
    def turned(self) -> int:
        return round(self.config.turned_share * self.config.pretrain_batch)

    @property
    def sideways(self) -> int:
        return 2 * self.turned // 3

    def positions(self, index: int) -> np.ndarray:
        batch, total = self.config.pretrain_batch, len(self.split)
        epochs, places = np.divmod(np.arange(index * batch, (index + 1) * batch), total)
        for epoch in np.unique(epochs).tolist():
            order = generator(self.config.seed, "epoch", epoch).permutation(total)
            places[epochs == epoch] = order[places[epochs == epoch]]
        return places

    def draw(self, index: int) -> Draw:
        config, positions = self.config, self.positions(index)
        random, rows = generator(config.seed, "crops", index), np.arange(len(positions))
        sideways = rows < self.sideways
        down = np.where(sideways, random.random(len(rows)) < 0.5, rows < self.turned)
        mirrored = random.random(len(rows)) < 0.5
        return Draw(
            {"images": positions[None]},
            {
                "labels": (self.split.labels(positions) * TURNS + 2 * sideways + down)[None],
                "boxes": boxes(random, config.least_crop, np.stack([down, mirrored], 1)),
                **colours(random, config.colour_jitter, len(rows)),
            },
        )


def boxes(random: np.random.Generator, least: float, flipped: np.ndarray) -> np.ndarray:
    """[B, 4]: y and x of the first corner, then of the last. A flipped axis runs backwards."""
    area = random.uniform(least, 1, (len(flipped), 1))
    aspect = ASPECT ** (random.uniform(-1, 1, (len(flipped), 1)) * [1, -1])
    sides = np.minimum(np.sqrt(area * aspect), 1)
    low = random.random(sides.shape) * (1 - sides)
    corners = np.hstack([low + sides * flipped, low + sides * ~flipped])
    return corners.clip(0, 1).astype(np.float32)


def colours(random: np.random.Generator, jitter: float, count: int) -> dict[str, np.ndarray]:
    """Brightness, contrast and saturation as one affine map of RGB for each picture."""
    brightness, contrast, saturation = random.uniform(1 - jitter, 1 + jitter, (3, count, 1, 1))
    tints = brightness * contrast * (saturation * np.eye(3) + (1 - saturation) * GREY)
    shifts = brightness * (1 - contrast) * 127.5
    return {"tints": tints.astype(np.float32), "shifts": shifts.astype(np.float32)}
