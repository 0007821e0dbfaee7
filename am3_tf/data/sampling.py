"""Which pictures make up a task or a batch. Positions only: nothing here reads a picture."""

import dataclasses
import zlib
from collections.abc import Collection
from typing import Any, NamedTuple, Protocol

import numpy as np

from am3_tf.config.train import TrainConfig
from am3_tf.errors import UserError, some
from am3_tf.records.reader import Split


class Draw(NamedTuple):
    pictures: dict[str, np.ndarray]  # positions, which the pipeline turns into pixels
    arrays: dict[str, np.ndarray]  # passed on as they are


class Sampler(Protocol):
    @property
    def split(self) -> Split: ...

    def draw(self, index: int) -> Draw:
        """Depends on `index` alone, and has the same shapes for every index."""


def generator(seed: int, purpose: str, index: int) -> np.random.Generator:
    """Independent randomness for each purpose and index, so there is no state to resume."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), index, seed])


class Episodes:
    """N-way K-shot tasks, `tasks` to a draw. Task i is the same however tasks are grouped.

    A draw holds `support` [T, N·K], `support_labels` [T, N·K], `queries` [T, Q],
    `query_labels` [T, Q], `semantics` [T, N, E] and `classes` [T, N], their rows in the split.
    Labels count from 0 within each task.
    With `at_most`, small classes lower the number of queries instead of being refused.
    """

    def __init__(
        self,
        split: Split,
        *,
        ways: int,
        shots: int,
        queries: int,
        seed: int,
        tasks: int = 1,
        at_most: bool = False,
        without: Collection[str] = (),
    ) -> None:
        self.split, self.ways, self.shots, self.seed, self.tasks = split, ways, shots, seed, tasks
        self.rows = np.array([row for row, c in enumerate(split.classes) if c.id not in without])
        spare = self.check()
        self.queries = min(queries, spare) if at_most else queries
        if self.queries > spare:
            raise UserError(
                f"A {ways}-way {shots}-shot task of the smallest {split.name} classes has "
                f"{spare} pictures left for {queries} queries; add pictures or lower --queries."
            )

    @classmethod
    def for_training(cls, split: Split, config: TrainConfig) -> "Episodes":
        return cls(
            split,
            ways=config.ways,
            shots=config.shots,
            queries=config.queries,
            seed=config.seed,
            tasks=config.tasks_per_step,
        )

    def check(self) -> int:
        """Refuses impossible tasks. Returns the most queries that every task can have."""
        classes = sorted((self.split.classes[row] for row in self.rows), key=lambda c: c.count)
        if len(classes) < self.ways:
            raise UserError(
                f"The {self.split.name} split has {len(classes)} usable classes, too few for "
                f"{self.ways}-way tasks; add classes or lower --ways."
            )
        if small := [f"{c.id} has {c.count}" for c in classes if c.count <= self.shots]:
            raise UserError(
                f"{self.shots}-shot tasks need {self.shots + 1} pictures of each "
                f"{self.split.name} class, but {some(small)}; add pictures or lower --shots."
            )
        return sum(c.count - self.shots for c in classes[: self.ways])

    def shuffled(
        self, rows: np.ndarray, random: np.random.Generator, index: int
    ) -> list[np.ndarray]:
        """The positions of each class, of which the first are the support of task `index`."""
        return [random.permutation(self.split.members(row)) for row in rows]

    def chosen(self, index: int) -> tuple[np.ndarray, np.random.Generator]:
        """The classes of task `index`, and the randomness for the rest of it."""
        random = generator(self.seed, self.split.name, index)
        return random.choice(self.rows, self.ways, replace=False), random

    def task(self, index: int) -> Draw:
        rows, random = self.chosen(index)
        members = self.shuffled(rows, random, index)
        # As in the paper, queries come from one pool, so their classes are unbalanced.
        pool = np.concatenate([positions[self.shots :] for positions in members])
        labels = np.arange(self.ways, dtype=np.int32)
        pool_labels = labels.repeat([len(positions) - self.shots for positions in members])
        chosen = random.choice(len(pool), self.queries, replace=False)
        return Draw(
            pictures={
                "support": np.concatenate([positions[: self.shots] for positions in members]),
                "queries": pool[chosen],
            },
            arrays={
                "support_labels": labels.repeat(self.shots),
                "query_labels": pool_labels[chosen],
                "semantics": self.split.embeddings[rows],
                "classes": rows.astype(np.int32),
            },
        )

    def draw(self, index: int) -> Draw:
        return stack([self.task(index * self.tasks + i) for i in range(self.tasks)])


class SharedSupport(Episodes):
    """Tasks that take their support from one of `draws` sets, by turns. No query is in that set."""

    def __init__(self, split: Split, *, draws: int, **options: Any) -> None:
        super().__init__(split, **options)
        self.draws = draws

    def shuffled(self, rows: np.ndarray, random: object, index: int) -> list[np.ndarray]:
        return [
            generator(self.seed, f"{self.split.name} {row}", index % self.draws).permutation(
                self.split.members(row)
            )
            for row in rows
        ]

    def support(self, draw: int) -> list[np.ndarray]:
        """The positions of each of `rows` in that set."""
        return [order[: self.shots] for order in self.shuffled(self.rows, None, draw)]


class AnyShots(Episodes):
    """Each task has from 1 to `shots` pictures a class. Spare support has the label −1."""

    def task(self, index: int) -> Draw:
        pictures, arrays = super().task(index)
        shots = int((self.shots + 1) ** generator(self.seed, "shots", index).random())
        spare = np.arange(self.ways * self.shots) % self.shots >= shots
        labels = np.where(spare, -1, arrays["support_labels"])
        return Draw(pictures, arrays | {"support_labels": labels})


class Everyday(Episodes):
    """Tasks as users set them: any number of classes, unequal counts, and names for some.

    Spare support has the label −1, and a class without a name has a vector of zeros. A class with
    neither is not on offer, so its queries are outsiders.
    """

    def task(self, index: int) -> Draw:
        pictures, arrays = super().task(index)
        random, ways = generator(self.seed, "everyday", index), self.ways
        counts = ((self.shots + 1) ** random.random(ways)).astype(int)
        if random.random() < 0.5:
            counts[:] = counts[0]
        else:
            counts[random.random(ways) < 0.15] = 0
        named = random.random(ways) < random.choice([1, 0.5, 0], p=[0.6, 0.15, 0.25])
        offered = np.arange(ways) < round(ways ** np.sqrt(random.random()))
        used = np.arange(self.shots) < (counts * offered)[:, None]
        labels = np.where(used.ravel(), arrays["support_labels"], -1)
        semantics = arrays["semantics"] * (named & offered)[:, None]
        return Draw(pictures, arrays | {"support_labels": labels, "semantics": semantics})


def stack(draws: list[Draw]) -> Draw:
    def join(parts: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        return {name: np.stack([part[name] for part in parts]) for name in parts[0]}

    return Draw(join([d.pictures for d in draws]), join([d.arrays for d in draws]))


@dataclasses.dataclass(frozen=True)
class AllClasses:
    """Plain classification batches: `images` [1, B] and their `labels` [1, B] in the split."""

    split: Split
    size: int
    seed: int

    def draw(self, index: int) -> Draw:
        random, total = generator(self.seed, "all classes", index), len(self.split)
        positions = random.choice(total, (1, self.size), replace=self.size > total)
        return Draw({"images": positions}, {"labels": self.split.labels(positions)})


@dataclasses.dataclass(frozen=True)
class Pairs(AllClasses):
    """The same, with every class's vector as `semantics` [C, E]."""

    def draw(self, index: int) -> Draw:
        pictures, arrays = super().draw(index)
        return Draw(pictures, arrays | {"semantics": self.split.embeddings})


@dataclasses.dataclass(frozen=True)
class Joined:
    """As `Pairs`, from the features of each of `classes`. One without any is left out.

    Every class is drawn as often, or a few support pictures would be lost among the rest.
    """

    split: Split
    classes: list[np.ndarray]
    semantics: np.ndarray
    size: int
    seed: int

    def draw(self, index: int) -> Draw:
        random = generator(self.seed, "joined", index)
        counts = np.array([len(features) for features in self.classes])
        labels = random.choice(np.flatnonzero(counts), self.size)
        rows = random.integers(counts[labels])
        images = np.stack([self.classes[c][row] for c, row in zip(labels, rows, strict=True)])
        arrays = {"images": images[None], "labels": labels[None], "semantics": self.semantics}
        return Draw({}, arrays)


@dataclasses.dataclass(frozen=True)
class InOrder:
    """`positions`, `size` at a time, as `images` [1, B]. The last draw wraps round to fill up."""

    split: Split
    positions: np.ndarray
    size: int

    def draw(self, index: int) -> Draw:
        rows = np.arange(index * self.size, (index + 1) * self.size)
        return Draw({"images": self.positions.take(rows, mode="wrap")[None]}, {})


@dataclasses.dataclass(frozen=True)
class Cached:
    """The draws of `sampler`, with a row of `features` in place of each picture."""

    sampler: Sampler
    features: np.ndarray

    @property
    def split(self) -> Split:
        return self.sampler.split

    def draw(self, index: int) -> Draw:
        pictures, arrays = self.sampler.draw(index)
        return Draw({}, arrays | {name: self.features[at] for name, at in pictures.items()})
