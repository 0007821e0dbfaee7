"""Which tasks a run is scored on. Nothing here imports TensorFlow."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from am3_tf.config.evaluate import DRAWS, PAPER_QUERIES, SEEN_SHOTS, EvaluateConfig
from am3_tf.config.train import TADAM, TrainConfig
from am3_tf.console import note
from am3_tf.data.sampling import Episodes, Everyday, SharedSupport, generator
from am3_tf.errors import UserError, some
from am3_tf.records.manifest import SEEN
from am3_tf.records.reader import Split
from am3_tf.training.run import Run

CALIBRATION_WAYS, CALIBRATION_SHOTS = 20, 10  # at most
TASKS_A_DRAW = 50  # in a validation under the plain protocol


@dataclasses.dataclass(frozen=True)
class Rounds:
    """The plain protocol or, with `held_out`, the generalized. Each round has one support set."""

    episodes: SharedSupport
    train: Split | None  # where the training classes compete, or join a fit
    held_out: Split | None = None  # the queries of those classes
    seen_shots: int = SEEN_SHOTS

    @property
    def split(self) -> Split:
        return self.episodes.split

    def seen_support(self) -> list[np.ndarray]:
        """The positions taken of each training class: the same in every round."""
        if self.train is None:
            return []
        random, rows = generator(self.episodes.seed, "seen", 0), range(len(self.train.classes))
        return [random.permutation(self.train.members(row))[: self.seen_shots] for row in rows]


Protocol = Episodes | Rounds


def validation_protocol(config: TrainConfig) -> Protocol:
    """The same tasks for every run, and the first of those that `evaluate --split=val` scores."""
    split = Split(config.data_dir, "val")
    task: dict[str, Any] = {"ways": config.ways, "shots": config.shots, "queries": PAPER_QUERIES}
    task |= {"at_most": True, "seed": EvaluateConfig.seed}
    if not config.plain:
        return Episodes(split, **task)
    episodes = SharedSupport(split, draws=max(1, config.val_tasks // TASKS_A_DRAW), **task)
    return Rounds(episodes, Split(config.data_dir, "train"))


def calibration_episodes(split: Split) -> Everyday:
    shots = min(CALIBRATION_SHOTS, min(c.count for c in split.classes) // 2)
    ways = min(CALIBRATION_WAYS, len(split.classes))
    return Everyday(split, ways=ways, shots=shots, queries=PAPER_QUERIES, at_most=True, seed=0)


def evaluation_protocols(run: Run, config: EvaluateConfig) -> list[Protocol]:
    """One for each shot count."""
    name, folder = protocol_name(run, config), config.data_dir or run.config.data_dir
    split = Split(folder, config.split)
    check_data(run, split, config)
    shot_counts = config.shots or (run.config.shots,)
    if 0 in shot_counts and not (run.config.uses_semantics and config.use_names):
        raise UserError(
            "Without class vectors there is nothing to go on at 0 shots; raise --shots."
        )

    # Another data set may hold out classes that this run has learned from or was chosen on.
    earlier = {"train": (), "val": ("train",), "test": ("train", "val")}[config.split]
    used = {c for name in earlier if name in run.splits for c in run.splits[name].classes}
    if seen := [c.id for c in split.classes if c.id in used]:
        note(f"Leaving out {len(seen)} classes that the run has seen: {some(seen)}.")
    task: dict[str, Any] = {
        "ways": 1 if name == "generalized" else config.ways or run.config.ways,
        "queries": config.queries or PAPER_QUERIES,
        "at_most": config.queries is None,
        "seed": config.seed,
        "without": used,
    }
    if name == "episodic":
        return [Episodes(split, shots=shots, **task) for shots in shot_counts]

    generalized, draws = name == "generalized", min(config.draws or DRAWS, config.task_count)
    train = training_split(run, folder) if generalized or run.config.plain else None
    held_out = Split(folder, SEEN[config.split]) if generalized else None
    seen_shots = config.seen_shots or (1 if run.config.method in TADAM else SEEN_SHOTS)
    return [
        # With no support to draw, every generalized round would be the same.
        Rounds(
            SharedSupport(
                split, draws=1 if generalized and not shots else draws, shots=shots, **task
            ),
            train,
            held_out,
            seen_shots,
        )
        for shots in shot_counts
    ]


def protocol_name(run: Run, config: EvaluateConfig) -> str:
    name = config.protocol or ("plain" if run.config.plain else "episodic")
    if name == "episodic" and run.config.plain:
        raise UserError(
            f"{run.config.method} trains on each support set; "
            f"use --protocol=plain, or train {run.config.method}_fsl."
        )
    unused = {"episodic": ("draws", "seen_shots"), "generalized": ("ways", "queries", "tasks")}
    for flag in unused.get(name, () if run.config.plain else ("seen_shots",)):
        if getattr(config, flag) is not None:
            raise UserError(f"The {name} protocol does not use --{flag} here; remove it.")
    if name != "episodic" and config.split == "train":
        raise UserError(f"The {name} protocol is for unseen classes; use --split=val or test.")
    return name


def training_split(run: Run, folder: Path) -> Split:
    """Of `folder` if it is the run's own, since pictures held out of any other may be known."""
    train = Split(folder, "train")
    if train.entry.sha256 != run.splits["train"].sha256:
        raise UserError(
            f"This protocol needs the run's own training split, which {folder} does not hold; "
            "train on that data, or change --data_dir."
        )
    return train


def check_data(run: Run, split: Split, config: EvaluateConfig) -> None:
    folder, manifest = split.folder, split.manifest
    if not config.data_dir and not run.trained_on(manifest):
        raise UserError(
            f"{folder} no longer holds the data that {run.folder} trained on; "
            "name the data to score with --data_dir."
        )
    run.check_form(manifest, folder)
    if run.config.uses_semantics and config.use_names and manifest.semantics != run.semantics:
        raise UserError(
            f"The class vectors in {folder} come from other word vectors or text sources than "
            f"the run's; prepare it with the run's own {run.semantics.source}."
        )
