"""What TensorBoard shows of a run."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

import numpy as np
import tensorflow as tf

from am3_tf.data.pipeline import Batch
from am3_tf.training.checkpoints import os_errors

SHOWN = 12  # pictures in a row of the episode sheet


class Summaries:
    @os_errors()
    def __init__(self, folder: Path | None) -> None:
        """With no folder, nothing is written."""
        self.folder, self.profiling = folder, False
        self.writer = (
            tf.summary.create_file_writer(str(folder))
            if folder
            else tf.summary.create_noop_writer()
        )
        self.pending: defaultdict[str, list[float]] = defaultdict(list)

    def add(self, group: str, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self.pending[f"{group}/{name}"].append(value)

    @os_errors()
    def write(self, step: int) -> dict[str, float]:
        """Writes and returns the mean of each value added since the last call."""
        means = {tag: fmean(values) for tag, values in self.pending.items()}
        self.pending.clear()
        with self.writer.as_default(step):
            for tag, mean in means.items():
                tf.summary.scalar(tag, mean)
        self.writer.flush()
        return means

    @os_errors()
    def profile(self, on: bool) -> None:
        if self.folder and on != self.profiling:
            self.profiling = on
            if on:
                tf.profiler.experimental.start(str(self.folder))
            else:
                tf.profiler.experimental.stop()

    @os_errors()
    def close(self) -> None:
        self.profile(False)
        self.writer.close()

    @os_errors()
    def show_episode(self, step: int, batch: Batch) -> None:
        with self.writer.as_default(step):
            tf.summary.image(
                "episode/pictures",
                episode_sheet({name: value[0].numpy() for name, value in batch.items()})[None],
                description="One class a row: its support, a gap, then its queries.",
            )


def episode_sheet(task: Mapping[str, np.ndarray]) -> np.ndarray:
    blank = np.full_like(task["support"][0], 255)
    rows = []
    for label in np.unique(task["support_labels"])[:SHOWN]:
        support = task["support"][task["support_labels"] == label][: SHOWN // 2]
        queries = task["queries"][task["query_labels"] == label]
        rows.append(np.hstack([*support, blank, *queries, *[blank] * SHOWN][:SHOWN]))
    return np.vstack(rows)
