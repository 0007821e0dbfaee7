"""From a class's name to its vector: the mean of the vectors of its words."""

import dataclasses
import re
import unicodedata
from collections.abc import Container, Iterable, Iterator, Mapping
from string import punctuation

import numpy as np

from am3_tf.errors import UserError, some

PLACEHOLDERS = {
    *("category", "class", "cls", "cluster", "code", "folder", "group", "id", "image", "img"),
    *("item", "kind", "label", "new", "num", "number", "obj", "object", "other", "part"),
    *("product", "ref", "sample", "set", "sku", "type", "unknown", "untitled", "variant"),
}


@dataclasses.dataclass(frozen=True)
class ClassVector:
    vector: np.ndarray
    words: list[str]  # those that were averaged
    unknown: list[str]  # words of the same synonym that have no vector
    synset: str | None = None  # the id of its meaning in WordNet
    meaning: str | None = None  # that meaning's relatives, for the user to check
    sentence: str | None = None  # what the sentence encoder was given


class UnknownWords(UserError):
    """The classes `ids` have no word with a vector."""

    def __init__(self, ids: list[str], names: Mapping[str, str]) -> None:
        self.ids = ids
        shown = [repr(c) if names[c] == c else f"{c} ({names[c]!r})" for c in ids]
        super().__init__(
            f"The word vectors have no word of the name of class {some(shown, 20)}; "
            "give it known words in a --class_names file, one `class,name` a line."
        )


def meaningless(name: str) -> bool:
    """Whether the name is a mere code, such as class_01, SKU-4471 or B."""
    numbered = any(map(str.isdigit, name))

    def code(word: str) -> bool:
        short = len(word) <= (2 if numbered else 1) or (numbered and word.isupper())
        return word.lower() in PLACEHOLDERS or (word.isascii() and short)

    return all(map(code, re.findall(r"[^\W\d_]+", name)))


def synonyms(name: str) -> list[list[str]]:
    """The words of each comma-separated synonym. A leading index, as in 001.Albatross, goes."""
    text = unicodedata.normalize("NFC", name).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = re.sub(r"^\d+[._]\s*(?=\D)", "", text)
    found = (pieces(r"[\s_/]", synonym) for synonym in text.split(","))
    return [words for words in found if words]


def pieces(separator: str, text: str) -> list[str]:
    return [bare for piece in re.split(separator, text) if (bare := piece.strip(punctuation))]


def spellings(word: str) -> Iterator[str]:
    """Lower case first, as in the paper."""
    for form in (word, word.removesuffix("'s"), word.replace("-", "")):
        yield from (form.lower(), form, form.capitalize())


def parts(word: str) -> list[str]:
    """The halves of black-footed or GoldenRetriever."""
    return pieces(r"[-.]|(?<=[a-z])(?=[A-Z])", word)


def wanted_words(names: Iterable[str]) -> set[str]:
    """Every spelling that `class_vectors` may look up for these names."""
    words = {word for name in names for synonym in synonyms(name) for word in synonym}
    return {form for word in words for part in (word, *parts(word)) for form in spellings(part)}


def look_up(words: list[str], vocabulary: Container[str]) -> tuple[list[str], list[str]]:
    """The spellings that are known, and the words that are not."""

    def spelling(word: str) -> str | None:
        return next((form for form in spellings(word) if form in vocabulary), None)

    words = [part for word in words for part in ([word] if spelling(word) else parts(word))]
    return list(filter(None, map(spelling, words))), [w for w in words if not spelling(w)]


def class_vectors(
    names: Mapping[str, str], vectors: Mapping[str, np.ndarray]
) -> dict[str, ClassVector]:
    """By class id. Uses the first synonym that is wholly known, or else the best known one."""
    result, nameless = {}, []
    for class_id, name in names.items():
        options = [look_up(words, vectors) for words in synonyms(name)]
        known, unknown = min(
            options, key=lambda o: len(o[1]) / (len(o[0]) + len(o[1])), default=([], [])
        )
        if known:
            mean = np.mean([vectors[word] for word in known], axis=0)
            result[class_id] = ClassVector(mean, known, unknown)
        else:
            nameless.append(class_id)
    if nameless:
        raise UnknownWords(nameless, names)
    return result
