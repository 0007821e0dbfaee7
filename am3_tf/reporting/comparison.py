"""Sorts stored results into comparisons: a row for each method, a cell for each shot count."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from am3_tf.config.fast import CACHING
from am3_tf.config.flags import show
from am3_tf.config.train import AM3
from am3_tf.evaluation.results import Result
from am3_tf.evaluation.statistics import interval
from am3_tf.training.run import Run

TITLES = {"protonets": "ProtoNets++", "tadam": "TADAM"}
OWN_TITLES = {
    "devise": "DeViSE",
    "revise": "ReViSE",
    "cada_vae": "CADA-VAE",
    "f_clswgan": "f-CLSWGAN",
}
TITLES |= OWN_TITLES | {f"{name}_fsl": f"{title}-FSL" for name, title in OWN_TITLES.items()}
TITLES |= {"am3_protonets": "AM3-ProtoNets++", "am3_tadam": "AM3-TADAM"}
SIGHTS = {"e": "h(e)", "p": "h(p)", "wq": "h(w, q)"}


class Entry(NamedTuple):
    run: Run
    result: Result

    @property
    def ablated(self) -> bool:
        config = self.run.config
        return config.mix_input != "w" or bool(config.shots and config.fixed_mix is not None)

    @property
    def adapts(self) -> bool:
        """Whether its λ is AM3's own."""
        config, named = self.run.config, self.result.options["names"]
        return config.method in AM3 and named and not self.ablated and self.result.trial.shots > 0

    def label(self) -> str:
        config = self.run.config
        words = {
            "fast head": config.fast_head,
            "frozen": config.method in CACHING and config.pretrain and not config.fast_head,
            SIGHTS.get(config.mix_input, f"λ = {show(config.fixed_mix)}"): self.ablated,
            "pictures alone": config.uses_semantics and not self.result.options["names"],
            "unfinished": self.run.checkpoints() and not self.run.finished(),
        }
        return ", ".join([TITLES[config.method], *(word for word, on in words.items() if on)])

    def settings(self) -> dict[str, Any]:
        """All that must be equal in runs that are averaged."""
        recipe = {f"--{name}": v for name, v in self.run.config.recipe().items() if name != "seed"}
        asked = dataclasses.asdict(self.result.trial) | self.result.options
        asked["training data"] = self.run.splits["train"].sha256
        asked["training vectors"] = self.run.splits["train"].embeddings_sha256
        return recipe | asked


@dataclasses.dataclass(frozen=True)
class Cell:
    """Runs that differ in their seeds alone, on the same tasks."""

    entries: list[Entry]

    def figures(self, name: str = "accuracy") -> np.ndarray:
        return np.array([entry.result.figures[name] for entry in self.entries])

    def accuracies(self) -> np.ndarray:
        """Of each task or draw, averaged over the runs."""
        return np.asarray(np.mean([entry.result.accuracies for entry in self.entries], axis=0))

    def over_tasks(self, values: np.ndarray) -> float | None:
        return interval(values, few=self.entries[0].result.trial.draws is not None)

    def pairs_with(self, other: "Cell") -> bool:
        return self.entries[0].result.trial == other.entries[0].result.trial


Row = dict[int, Cell]  # by shots


class Subject(NamedTuple):
    """What results must share to stand in one table."""

    dataset: str
    features: str  # a frozen encoder that came from elsewhere
    split: str
    protocol: str
    ways: int


@dataclasses.dataclass(frozen=True)
class Comparison:
    subject: Subject
    rows: dict[str, Row]

    @property
    def shots(self) -> list[int]:
        return sorted({shots for row in self.rows.values() for shots in row})


def compare(entries: Iterable[Entry]) -> list[Comparison]:
    places: defaultdict[tuple[Subject, str, int], list[Entry]] = defaultdict(list)
    order = [*TITLES]
    for entry in sorted(
        entries, key=lambda e: (order.index(e.run.config.method), e.ablated, e.label())
    ):
        run, trial = entry.run, entry.result.trial
        features = run.features.source if run.features else run.config.backbone
        subject = Subject(trial.dataset, features, trial.split, trial.protocol, trial.ways)
        places[subject, entry.label(), trial.shots].append(entry)

    rows: defaultdict[Subject, dict[str, Row]] = defaultdict(dict)
    for (subject, label, shots), found in places.items():
        for differences, alike in told_apart(found).items():
            rows[subject].setdefault(label + differences, {})[shots] = Cell(alike)
    return [Comparison(subject, rows[subject]) for subject in sorted(rows)]


def told_apart(entries: list[Entry]) -> dict[str, list[Entry]]:
    """By the settings in which they differ. A copy of a run counts once."""
    settings = [entry.settings() for entry in entries]
    names = dict.fromkeys(name for own in settings for name in own)
    differing = [name for name in names if len({repr(own.get(name)) for own in settings}) > 1]
    groups: defaultdict[str, dict[int, Entry]] = defaultdict(dict)
    for entry, own in zip(entries, settings, strict=True):
        words = "".join(f", {name}={short(own[name])}" for name in differing if name in own)
        groups[words][entry.run.config.seed] = entry
    return {words: [*by_seed.values()] for words, by_seed in groups.items()}


def short(value: object) -> str:
    text = show(value)
    return text[:8] if len(text) == 64 else text  # a hash
