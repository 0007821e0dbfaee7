"""Which tasks a run is scored on. Nothing here imports TensorFlow."""

from am3_tf.config.evaluate import PAPER_QUERIES, EvaluateConfig
from am3_tf.config.train import TrainConfig
from am3_tf.console import note
from am3_tf.data.sampling import Episodes, Everyday
from am3_tf.errors import UserError, some
from am3_tf.records.reader import Split
from am3_tf.training.run import Run

CALIBRATION_WAYS, CALIBRATION_SHOTS = 20, 10  # at most


def validation_episodes(config: TrainConfig) -> Episodes:
    """The same tasks for every run, and the first of those that `evaluate --split=val` scores."""
    return Episodes(
        Split(config.data_dir, "val"),
        ways=config.ways,
        shots=config.shots,
        queries=PAPER_QUERIES,
        at_most=True,
        seed=EvaluateConfig.seed,
    )


def calibration_episodes(split: Split) -> Everyday:
    shots = min(CALIBRATION_SHOTS, min(c.count for c in split.classes) // 2)
    ways = min(CALIBRATION_WAYS, len(split.classes))
    return Everyday(split, ways=ways, shots=shots, queries=PAPER_QUERIES, at_most=True, seed=0)


def evaluation_episodes(run: Run, config: EvaluateConfig) -> list[Episodes]:
    """The tasks at each shot count."""
    folder = config.data_dir or run.config.data_dir
    split = Split(folder, config.split)
    manifest = split.manifest
    if not config.data_dir and not run.trained_on(manifest):
        raise UserError(
            f"{folder} no longer holds the data that {run.folder} trained on; "
            "name the data to score with --data_dir."
        )
    if manifest.pictures != run.pictures:
        raise UserError(
            f"{folder} has {manifest.pictures.size}-pixel {manifest.pictures.filter} pictures, "
            f"unlike the run; prepare it with --image_size={run.pictures.size} "
            f"--filter={run.pictures.filter}."
        )
    if run.config.uses_semantics and config.use_names and manifest.semantics != run.semantics:
        raise UserError(
            f"The class vectors in {folder} come from other word vectors or text sources than "
            f"the run's; prepare it with the run's own {run.semantics.source}."
        )

    # Another data set may hold out classes that this run has learned from or was chosen on.
    earlier = {"train": (), "val": ("train",), "test": ("train", "val")}[config.split]
    used = {c for name in earlier if name in run.splits for c in run.splits[name].classes}
    if seen := [c.id for c in split.classes if c.id in used]:
        note(f"Leaving out {len(seen)} classes that the run has seen: {some(seen)}.")
    return [
        Episodes(
            split,
            ways=config.ways or run.config.ways,
            shots=shots,
            queries=config.queries or PAPER_QUERIES,
            at_most=config.queries is None,
            seed=config.seed,
            without=used,
        )
        for shots in config.shots or [run.config.shots]
    ]
