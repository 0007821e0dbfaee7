"""Class vectors from one source of text, or from several joined."""

import hashlib
import itertools
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from am3_tf.inputs.names import ClassVector, class_vectors, look_up, synonyms, wanted_words
from am3_tf.inputs.sentences import encode_sentences
from am3_tf.inputs.word_vectors import WordVectors
from am3_tf.inputs.wordnet import Synset, WordNet
from am3_tf.records.manifest import PLAIN, Semantics

SOURCES = ("name", "wordnet", "sentence")
ENCODER = "hf://sentence-transformers/all-MiniLM-L6-v2"
ANCESTORS = 2

Vectors = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Sources:
    """What `class_semantics` joins. Each of the three is left out where it is not given."""

    name: bool = True
    wordnet: WordNet | None = None
    encoder: str | None = None
    #: Reads the wanted words' vectors, for `name` and `wordnet`.
    read_words: Callable[[Collection[str]], WordVectors] | None = None
    template: str = PLAIN  # for `encoder`

    def __post_init__(self) -> None:
        if bool(self.name or self.wordnet) != bool(self.read_words):
            raise ValueError("Give `read_words` with `name` or `wordnet`, and only then.")


def class_semantics(
    names: Mapping[str, str], sources: Sources, descriptions: Mapping[str, str] | None = None
) -> tuple[dict[str, ClassVector], Semantics]:
    """A vector for each class id, and where the vectors come from."""
    classes = {c: ClassVector(np.zeros(0), [], []) for c in names}
    parts: dict[str, tuple[np.ndarray, Semantics]] = {}
    wordnet = sources.wordnet
    meanings = {c: m for c in names if wordnet and (m := wordnet.meaning(c, names[c]))}
    kin = {c: relatives(wordnet, meaning) for c, meaning in meanings.items() if wordnet}
    if sources.read_words:
        words = sources.read_words(wanted_words(itertools.chain(names.values(), *kin.values())))
        classes = class_vectors(names, words.vectors)
    if sources.name:
        parts["name"] = np.stack([c.vector for c in classes.values()]), words.semantics
    if wordnet:
        rows = {c: own.vector for c, own in classes.items()}  # for names that WordNet lacks
        for c, meaning in meanings.items():
            if related := known_words(kin[c], words.vectors):
                rows[c] = np.mean([words.vectors[word] for word in related], axis=0)
            classes[c] = replace(classes[c], synset=meaning.id, meaning=", ".join(kin[c]))
        source = f"{words.semantics.source} on WordNet {wordnet.version}"
        parts["wordnet"] = np.stack([*rows.values()]), replace(words.semantics, source=source)
    if sources.encoder:
        texts = {c: meaning.gloss for c, meaning in meanings.items()} | dict(descriptions or {})
        sentences = [sentence(name, texts.get(c)) for c, name in names.items()]
        parts["sentence"] = encode_sentences(sources.encoder, sentences, sources.template)
        classes = {
            c: replace(classes[c], sentence=s) for c, s in zip(names, sentences, strict=True)
        }

    table, origin = parts["name"] if parts.keys() == {"name"} else joined(parts)
    return {c: replace(classes[c], vector=row) for c, row in zip(names, table, strict=True)}, origin


def attribute_semantics(attributes: Vectors) -> tuple[dict[str, ClassVector], Semantics]:
    """Each class's attributes at length 1, as xlsa17 has them."""
    return given_semantics("attributes", {c: unit(row) for c, row in attributes.items()})


def given_semantics(source: str, vectors: Vectors) -> tuple[dict[str, ClassVector], Semantics]:
    """For a data set that brings its own table."""
    rows = {c: vectors[c].astype(np.float32) for c in sorted(vectors)}
    table = np.stack([*rows.values()])
    origin = Semantics(source, hashlib.sha256(table.tobytes()).hexdigest(), table.shape[1])
    return {c: ClassVector(row, [], []) for c, row in rows.items()}, origin


def relatives(wordnet: WordNet, synset: Synset) -> list[str]:
    """Its synonyms, and the first name of each of its nearest ancestors."""
    ancestors = itertools.islice(wordnet.ancestors(synset), ANCESTORS)
    return [*synset.lemmas, *(ancestor.lemmas[0] for ancestor in ancestors)]


def known_words(phrases: Iterable[str], vectors: Vectors) -> list[str]:
    return [w for words in synonyms(",".join(phrases)) for w in look_up(words, vectors)[0]]


def sentence(name: str, text: str | None) -> str:
    first = " ".join(next(iter(synonyms(name)), [name]))
    return f"{first}: {text}" if text else first


def unit(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12))


def joined(parts: Mapping[str, tuple[np.ndarray, Semantics]]) -> tuple[np.ndarray, Semantics]:
    """Each part has length 1, so that none outweighs another."""
    table = np.hstack([unit(rows) for rows, _ in parts.values()])
    origins = [
        replace(origin, source=f"{kind}: {origin.source}") for kind, (_, origin) in parts.items()
    ]
    spaces = " ".join(f"{kind} {origin.sha256}" for kind, (_, origin) in parts.items())
    source = "; ".join(origin.source for origin in origins)
    return table, Semantics(
        source, hashlib.sha256(spaces.encode()).hexdigest(), table.shape[1], origins
    )
