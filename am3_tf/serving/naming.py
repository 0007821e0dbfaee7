"""Vectors for new class names, from the sources that a run was trained on."""

import dataclasses
import functools
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from am3_tf.console import note
from am3_tf.errors import UserError, some
from am3_tf.inputs.names import UnknownWords, meaningless
from am3_tf.inputs.semantics import Sources, class_semantics
from am3_tf.inputs.word_vectors import WordVectors, read_word_vectors
from am3_tf.inputs.wordnet import read_wordnet
from am3_tf.records.manifest import PLAIN, Semantics


@dataclasses.dataclass(frozen=True)
class Namer:
    """`origin` says what the run read. The other fields say where that is now."""

    origin: Semantics
    word_vectors: Path | None = None
    wordnet: Path | None = None
    sentence_encoder: str | None = None

    def __post_init__(self) -> None:
        readers = {
            "word_vectors": {"name", "wordnet"},
            "wordnet": {"wordnet"},
            "sentence_encoder": {"sentence"},
        }
        for name, kinds in readers.items():
            if getattr(self, name) and not kinds & self.parts.keys():
                raise UserError(f"The run does not use --{name}; remove it.")

    @property
    def parts(self) -> dict[str, Semantics]:
        parts = {part.source.partition(": ")[0]: part for part in self.origin.parts}
        return parts or {"name": self.origin}

    def vectors(self, descriptions: Mapping[str, str]) -> dict[str, np.ndarray]:
        """From each name's description, which may be empty. A mere code gets zeros."""
        if any(descriptions.values()) and "sentence" not in self.parts:
            raise UserError("The run has no sentence encoder to read descriptions; leave them out.")
        result = dict.fromkeys(descriptions, np.zeros(self.origin.width, np.float32))
        # A code's description stands in for it, whole: in a name, a comma would start a synonym.
        names = {
            c: text.replace(",", " ") if meaningless(c) else c for c, text in descriptions.items()
        }
        names = {c: name for c, name in names.items() if name}
        texts = {c: text for c, text in descriptions.items() if text and not meaningless(c)}
        sources = self.sources() if names else None
        while names and sources:
            try:
                found, origin = class_semantics(names, sources, texts)
            except UnknownWords as error:
                note(f"The word vectors lack {some(error.ids)}, so only the pictures count there.")
                names = {c: name for c, name in names.items() if c not in error.ids}
                continue
            if origin != self.origin:
                raise UserError(
                    f"The run was trained on {self.origin.source}, and {origin.source} differs; "
                    "give the same --word_vectors or --sentence_encoder, or add --nouse_names."
                )
            return result | {c: own.vector.astype(np.float32) for c, own in found.items()}
        return result

    def sources(self) -> Sources:
        parts, path = self.parts, self.word_vectors
        if not path and parts.keys() != {"sentence"}:
            raise UserError(
                f"The run reads names through {self.origin.source}; "
                "point --word_vectors at those word vectors, or add --nouse_names."
            )
        read: list[WordVectors] = []

        def read_words(path: Path, wanted: Collection[str]) -> WordVectors:
            if not read:  # a second try wants only fewer words, and the file may be gigabytes
                read.append(read_word_vectors(path, wanted))
            return read[0]

        sentence = parts.get("sentence")
        return Sources(
            name="name" in parts,
            wordnet=read_wordnet(self.wordnet) if "wordnet" in parts else None,
            encoder=(self.sentence_encoder or sentence.source.partition(": ")[2])
            if sentence
            else None,
            read_words=functools.partial(read_words, path) if path else None,
            template=sentence.template if sentence else PLAIN,
        )
