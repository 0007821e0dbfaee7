"""The Python API: a classifier from a few photos of each class. It loads TensorFlow late."""

import dataclasses
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from am3_tf import command
from am3_tf.config.flags import absolute
from am3_tf.config.support import SupportSettings
from am3_tf.console import progress
from am3_tf.errors import UserError, some
from am3_tf.inputs.class_names import read_descriptions
from am3_tf.inputs.pictures import Photo
from am3_tf.serving import layout, stored
from am3_tf.serving.naming import Namer
from am3_tf.serving.photos import OnUnreadable, Read, as_photos, read_batches, refuse
from am3_tf.serving.stored import SupportClass
from am3_tf.serving.support import find_support
from am3_tf.training.run import Run

DEFAULT_HEAD = Path(__file__).parent.parent / "default_head"
NONE_OF_THESE = "none of these"

Location = str | os.PathLike[str]
Photos = Photo | Iterable[Photo]


@dataclasses.dataclass(frozen=True)
class Prediction:
    probabilities: dict[str, float]  # by name, likeliest first

    @property
    def label(self) -> str:
        return next(iter(self.probabilities))

    @property
    def probability(self) -> float:
        return self.probabilities[self.label]

    def top(self, k: int) -> list[tuple[str, float]]:
        return list(itertools.islice(self.probabilities.items(), k))


class Classifier:
    """Classifies photos among `support`'s classes: {name: its photos, which may be none}.

    A photo is a path, a file's bytes, a Pillow image or a uint8 array. The options are those of
    `python -m am3_tf.predict`. Mistakes raise `UserError`, and so does a support photo that
    cannot be read, unless `on_unreadable` takes the message.
    """

    def __init__(
        self,
        support: Mapping[str, Photos] | None = None,
        *,
        descriptions: Mapping[str, str] | None = None,
        use_names: bool = True,
        run_dir: Location | None = None,
        backbone: Location | None = None,
        sentence_encoder: Location | None = None,
        word_vectors: Location | None = None,
        wordnet: Location | None = None,
        on_unreadable: OnUnreadable = refuse,
    ) -> None:
        run = Run.load(Path(run_dir or DEFAULT_HEAD))
        if run.features:
            raise UserError(f"{run.folder} takes features, not photos; name a run with a backbone.")
        if run.config.plain:
            raise UserError(
                f"{run.config.method} trains on each support set, which only `evaluate` does; "
                f"use a run of {run.config.method}_fsl."
            )
        if backbone:
            if not run.config.backbone:
                raise UserError("The run has a backbone of its own; remove --backbone.")
            config = dataclasses.replace(run.config, backbone=absolute(os.fspath(backbone)))
            run = dataclasses.replace(run, config=config)
        self.namer = Namer(
            run.semantics,
            Path(word_vectors) if word_vectors else None,
            Path(wordnet) if wordnet else None,
            os.fspath(sentence_encoder) if sentence_encoder else None,
        )
        self.use_names = use_names and run.config.uses_semantics
        self.on_unreadable = on_unreadable
        self.classes: dict[str, SupportClass] = {}
        self.examples: dict[str, np.ndarray] = {}  # a picture of each class; not saved

        command.load_tensorflow()
        from am3_tf.serving.model import Model

        self.model = Model(run)
        self.add_classes(support or {}, descriptions)

    @classmethod
    def from_folder(
        cls,
        folder: Location,
        *,
        descriptions: Mapping[str, str] | Location | None = None,
        **options: Any,
    ) -> "Classifier":
        """From `folder/<class name>/`. `descriptions` may be a file."""
        support = find_support(Path(folder))
        if isinstance(descriptions, str | os.PathLike):
            descriptions = read_descriptions(Path(descriptions), support)
        return cls(support, descriptions=descriptions, **options)

    @classmethod
    def from_arrays(cls, photos: Photos, labels: Iterable[object], **options: Any) -> "Classifier":
        """From photos and the name of each one's class."""
        found, names = list(as_photos(photos)), [str(label) for label in labels]
        if len(found) != len(names):
            raise UserError(f"There are {len(found)} photos but {len(names)} labels; match them.")
        support: dict[str, list[Photo]] = {}
        for name, photo in zip(names, found, strict=True):
            support.setdefault(name, []).append(photo)
        return cls(support, **options)

    @classmethod
    def from_settings(cls, config: SupportSettings, on_unreadable: OnUnreadable) -> "Classifier":
        if config.classifier:
            return cls.load(
                config.classifier, backbone=config.backbone, on_unreadable=on_unreadable
            )
        names = SupportSettings.rules().keys() - {"support", "classifier", "none_of_these"}
        options = {name: getattr(config, name) for name in names}
        return cls.from_folder(config.support or "", **options, on_unreadable=on_unreadable)

    @classmethod
    def load(cls, folder: Location, **options: Any) -> "Classifier":
        """What `save` wrote. No photo or name is embedded again."""
        run_dir = stored.model_in(Path(folder))
        classes, use_names = stored.read(Path(folder))
        classifier = cls(run_dir=run_dir, use_names=use_names, **options)
        classifier.take(classes)
        return classifier

    def save(self, folder: Location, *, overwrite: bool = False) -> None:
        (output := stored.output(Path(folder), overwrite)).check()
        with output.writing() as staging:
            self.model.save(staging / stored.MODEL)
            stored.write(staging, self.classes, self.use_names)

    def export(
        self,
        folder: Location,
        *,
        version: int = 1,
        none_of_these: bool = False,
        overwrite: bool = False,
    ) -> Path:
        """Writes a SavedModel in `folder/version`, and returns that path."""
        from am3_tf.serving import saved_classifier

        (output := layout.versioned(Path(folder), version, overwrite)).check()
        answers = self.answers(none_of_these)
        with output.writing() as staging:
            saved_classifier.write(self.model, self.description, answers, none_of_these, staging)
        return output.path

    def add_class(self, name: str, photos: Photos = (), description: str = "") -> None:
        """Adds a class, or more photos or a new description to the one of that name."""
        self.add_classes({name: photos}, {name: description})

    def add_classes(
        self, support: Mapping[str, Photos], descriptions: Mapping[str, str] | None = None
    ) -> None:
        descriptions = {name: text for name, text in (descriptions or {}).items() if text}
        if strays := [name for name in descriptions if name not in support]:
            raise UserError(f"There is a description but no class for {some(strays)}; mend it.")
        if descriptions and not self.use_names:
            raise UserError("Descriptions have no use where names are not read; leave them out.")
        texts = {
            n: descriptions.get(n, "")
            for n in support
            if n in descriptions or n not in self.classes
        }
        if self.use_names:
            vectors = self.namer.vectors(texts)
        else:
            vectors = dict.fromkeys(texts, np.zeros(self.namer.origin.width, np.float32))

        classes = dict(self.classes)  # unchanged if anything fails
        for name, embedded in self.embed_support(support).items():
            if name in classes:
                embedded = np.concatenate([classes[name].embedded, embedded])
                vectors.setdefault(name, classes[name].vector)
            classes[name] = SupportClass(embedded, vectors[name])
        if blank := [n for n, c in classes.items() if not len(c.embedded) and not c.vector.any()]:
            raise UserError(
                f"There is no photo of {some(blank)}, and no name to go by; "
                "add a photo, or remove the class."
            )
        self.take(classes)

    def embed_support(self, support: Mapping[str, Photos]) -> dict[str, np.ndarray]:
        photos = [(name, photo) for name, own in support.items() for photo in as_photos(own)]
        rows: dict[str, list[np.ndarray]] = {name: [] for name in support}
        with progress("support", len(photos), "photo", delay=5) as bar:
            for batch, embedded in self.embedded((p for _, p in photos), self.on_unreadable):
                for (place, pixels), row in zip(batch, embedded.numpy(), strict=True):
                    rows[photos[place][0]].append(row)
                    self.examples.setdefault(photos[place][0], pixels)
                bar.update(len(batch))
        if lost := sorted({name for name, _ in photos if not rows[name]}):
            raise UserError(f"No photo of {some(lost)} can be read; replace or remove them.")
        return {name: self.model.stacked(own) for name, own in rows.items()}

    def embedded(
        self, photos: Iterable[Photo], on_unreadable: OnUnreadable
    ) -> Iterator[tuple[list[Read], Any]]:
        form, size = self.model.run.pictures, self.model.method.chunk
        for batch in read_batches(photos, form, size, on_unreadable):
            yield batch, self.model.embed(np.stack([read.pixels for read in batch]))

    def take(self, classes: dict[str, SupportClass]) -> None:
        if classes:
            vectors = np.stack([c.vector for c in classes.values()])
            self.description = self.model.describe([c.embedded for c in classes.values()], vectors)
        self.classes = classes

    @property
    def names(self) -> list[str]:
        return list(self.classes)

    @property
    def counts(self) -> dict[str, int]:
        """The photos of each class."""
        return {name: len(c.embedded) for name, c in self.classes.items()}

    @property
    def lambdas(self) -> dict[str, float]:
        """Each class's λ: 1 where only its photos count, and 0 where only its name does."""
        mixes = self.description.mix.numpy()[0].tolist() if self.classes else []
        return dict(zip(self.classes, mixes, strict=True))

    def answers(self, none_of_these: bool) -> list[str]:
        """Every possible label. Refuses a question that has no choice."""
        if none_of_these:
            self.model.check_none_of_these()
            if NONE_OF_THESE in self.classes:
                raise UserError(f'A class is already called "{NONE_OF_THESE}"; rename it.')
        answers = [*self.classes, *[NONE_OF_THESE] * none_of_these]
        if len(answers) < 2:
            raise UserError("There are fewer than two classes; add one, or --none_of_these.")
        return answers

    def predict(self, photos: Photos, *, none_of_these: bool = False) -> list[Prediction]:
        """A prediction for each photo, in order."""
        return [p for _, p in self.stream(photos, none_of_these=none_of_these)]

    def stream(
        self, photos: Photos, *, none_of_these: bool = False, on_unreadable: OnUnreadable = refuse
    ) -> Iterator[tuple[Read, Prediction]]:
        """As `predict`, in flat memory, with each readable photo's place and pixels."""
        answers, description = self.answers(none_of_these), self.description
        for batch, embedded in self.embedded(as_photos(photos), on_unreadable):
            rows = self.model.answer(description, embedded, none_of_these).numpy()
            for read, row in zip(batch, rows, strict=True):
                order = np.argsort(-row, kind="stable")
                yield read, Prediction({answers[i]: float(row[i]) for i in order})
