"""The plain and generalized protocols: describe every class once a round, then score."""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from am3_tf.console import progress
from am3_tf.evaluation.protocol import Rounds
from am3_tf.evaluation.refitting import Refitting
from am3_tf.evaluation.statistics import Scores, class_accuracy, harmonic_mean
from am3_tf.methods.base import Description
from am3_tf.records.reader import Split

Lookup = Callable[[np.ndarray], np.ndarray]  # from positions to embedded pictures

MOST_QUERIES = 100  # at once, since each is compared with every class


class Judge(NamedTuple):
    """A method's traced functions."""

    describe: Callable[..., Description]
    score: Callable[..., Any]
    refitting: Refitting
    chunk: int

    def described(self, classes: list[np.ndarray], semantics: np.ndarray) -> Description:
        labels = np.arange(len(classes), dtype=np.int32).repeat([len(c) for c in classes])
        return self.describe(np.concatenate(classes)[None], labels[None], semantics[None])

    def logits(self, classes: Description, lookup: Lookup, positions: np.ndarray) -> np.ndarray:
        size = min(self.chunk, MOST_QUERIES)
        chunks = np.resize(positions, (-(-len(positions) // size), size))  # one shape, one graph
        logits = [self.score(classes, lookup(at)[None])[0] for at in chunks]
        return np.concatenate(logits)[: len(positions)]


def needed(rounds: Rounds) -> dict[Split, np.ndarray]:
    """The positions that may be looked up in each split."""
    result = {s: np.arange(len(s)) for s in (rounds.split, rounds.held_out) if s is not None}
    if rounds.train is not None:
        result[rounds.train] = np.concatenate(rounds.seen_support())
    return result


def play(rounds: Rounds, judge: Judge, lookups: Mapping[Split, Lookup], tasks: int) -> Scores:
    episodes, split, train = rounds.episodes, rounds.split, rounds.train
    seen, semantics = [], split.embeddings[episodes.rows]
    if train is not None:
        seen = [lookups[train](at) for at in rounds.seen_support()]
        semantics = np.concatenate([train.embeddings, semantics])
    first = 0 if rounds.held_out is not None else len(seen)  # of the classes that compete
    results, mixes = [], []
    with progress(split.name, episodes.draws, "draw", delay=1) as bar:
        for draw in range(episodes.draws):
            classes = seen + [lookups[split](at) for at in episodes.support(draw)]
            with contextlib.ExitStack() as fitted:
                if train is not None and episodes.shots:
                    fitted.enter_context(judge.refitting.on(train, classes, semantics))
                description = judge.described(classes[first:], semantics[first:])

                def logits(of: Split, at: np.ndarray, d: Description = description) -> np.ndarray:
                    return judge.logits(d, lookups[of], at)

                if rounds.held_out is None:
                    results.append(plain(rounds, draw, tasks, logits))
                else:
                    results.append(generalized(rounds, rounds.held_out, draw, logits))
            mixes.append(description.mix.numpy()[0, -len(episodes.rows) :])
            bar.update()
    parts = {name: np.array([result[name] for result in results]) for name in results[0]}
    rows = np.tile(episodes.rows, (episodes.draws, 1))
    return Scores(parts.pop("accuracy"), np.array(mixes), rows, "draws", parts)


Logits = Callable[[Split, np.ndarray], np.ndarray]


def plain(rounds: Rounds, draw: int, count: int, logits: Logits) -> dict[str, float]:
    """Each task chooses among its own classes alone."""
    episodes = rounds.episodes
    tasks = [episodes.task(index) for index in range(draw, count, episodes.draws)]
    asked = np.unique([task.pictures["queries"] for task in tasks])
    table, right = logits(rounds.split, asked), []
    for pictures, arrays in tasks:
        own = np.ix_(
            asked.searchsorted(pictures["queries"]), episodes.rows.searchsorted(arrays["classes"])
        )
        right.append(table[own].argmax(-1) == arrays["query_labels"])
    return {"accuracy": 100 * float(np.mean(right))}


def generalized(rounds: Rounds, held_out: Split, draw: int, logits: Logits) -> dict[str, float]:
    """Every class competes for every picture that is not support."""
    episodes, split = rounds.episodes, rounds.split
    known = [c.id for c in rounds.train.classes] if rounds.train is not None else []
    columns = np.array([known.index(c.id) for c in held_out.classes])
    everything = np.arange(len(held_out))
    seen = class_accuracy(
        logits(held_out, everything).argmax(-1), columns[held_out.labels(everything)]
    )

    members = np.concatenate([split.members(row) for row in episodes.rows])
    queries = np.setdiff1d(members, np.concatenate(episodes.support(draw)))
    table, labels = logits(split, queries), episodes.rows.searchsorted(split.labels(queries))
    unseen = class_accuracy(table.argmax(-1), len(known) + labels)
    alone = class_accuracy(table[:, len(known) :].argmax(-1), labels)
    return {
        "accuracy": harmonic_mean(seen, unseen),
        "seen": seen,
        "unseen": unseen,
        "unseen_alone": alone,
    }
