"""The results that `evaluate` keeps in a run's folder. Nothing here imports TensorFlow."""

import dataclasses
import hashlib
import json
import os
from pathlib import Path
from typing import Any

from am3_tf import storage
from am3_tf.config.evaluate import EvaluateConfig
from am3_tf.evaluation.protocol import Protocol, Rounds
from am3_tf.evaluation.statistics import Scores
from am3_tf.records.reader import Split
from am3_tf.training.run import Run

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Trial:
    """What was asked. Two results of equal trials are on the very same tasks."""

    protocol: str
    dataset: str
    split: str
    sha256: str  # of the split
    classes: int
    ways: int  # that compete
    shots: int
    queries: int | None
    tasks: int | None
    draws: int | None
    seed: int

    @classmethod
    def of(cls, protocol: Protocol, tasks: int) -> "Trial":
        rounds = protocol if isinstance(protocol, Rounds) else None
        episodes = protocol.episodes if isinstance(protocol, Rounds) else protocol
        split, classes = episodes.split, len(episodes.rows)
        trial = cls(
            "plain" if rounds else "episodic",
            split.manifest.dataset,
            split.name,
            split.entry.sha256,
            classes,
            episodes.ways,
            episodes.shots,
            episodes.queries,
            tasks,
            rounds.episodes.draws if rounds else None,
            episodes.seed,
        )
        if rounds is None or rounds.held_out is None:
            return trial
        ways = len(split.manifest.splits["train"].classes) + classes
        return dataclasses.replace(
            trial, protocol="generalized", ways=ways, queries=None, tasks=None
        )


@dataclasses.dataclass(frozen=True)
class ClassMix:
    id: str
    name: str
    mix: float


@dataclasses.dataclass(frozen=True)
class Result:
    trial: Trial
    options: dict[str, Any]  # how the run was used
    step: int
    figures: dict[str, float]  # as `Scores.summary` gives them
    accuracies: list[float]  # of each task or draw
    class_mixes: list[ClassMix]
    pictures_dir: str  # where the classes' pictures were

    @classmethod
    def of(
        cls, trial: Trial, options: dict[str, Any], step: int, scores: Scores, split: Split
    ) -> "Result":
        features, entries = split.manifest.features, split.classes
        mixes = [
            ClassMix(entries[c].id, entries[c].name, mix) for c, mix in scores.class_mixes().items()
        ]
        folder = features.pictures_dir if features else str(split.folder.resolve())
        return cls(
            trial,
            options,
            step,
            scores.summary(),
            scores.accuracies.round(4).tolist(),
            mixes,
            folder,
        )

    def save(self, run: Run) -> None:
        run.results.mkdir(exist_ok=True)
        # `evaluate` takes no lock, so that it can run beside training or another of its kind.
        partial = f"{storage.PARTIAL}-{os.getpid()}"
        content = dataclasses.asdict(self)
        storage.write_json(path_of(run, self.trial, self.options), FORMAT_VERSION, content, partial)

    @classmethod
    def load(cls, path: Path) -> "Result":
        with storage.read_json(path, FORMAT_VERSION) as stored:
            content = {field.name: stored[field.name] for field in dataclasses.fields(cls)}
            content["class_mixes"] = [ClassMix(**entry) for entry in content["class_mixes"]]
            content["trial"] = Trial(**content["trial"])
            return cls(**content)


def options_of(run: Run, config: EvaluateConfig, split: Split) -> dict[str, Any]:
    names = config.use_names and run.config.uses_semantics
    return {
        "names": names,
        "vectors": split.entry.embeddings_sha256 if names else None,
        "seen_shots": config.seen_shots,
        "precision": config.precision,
    }


def path_of(run: Run, trial: Trial, options: dict[str, Any]) -> Path:
    asked = json.dumps([dataclasses.asdict(trial), options], sort_keys=True)
    name = f"{trial.split}-{trial.protocol}-{trial.ways}way-{trial.shots}shot"
    return run.results / f"{name}-{hashlib.sha256(asked.encode()).hexdigest()[:8]}.json"


def current(run: Run) -> dict[Path, Result]:
    """The results of the weights that the run has now."""
    results = {path: Result.load(path) for path in sorted(run.results.glob("*.json"))}
    if not results:
        return {}
    with storage.read_arrays(run.weights_file()) as stored:
        step = stored["fact/step"].item()
    return {path: result for path, result in results.items() if result.step == step}
