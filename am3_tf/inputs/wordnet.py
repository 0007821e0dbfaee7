"""WordNet's nouns: a class's synonyms, ancestors and gloss."""

import dataclasses
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from am3_tf.errors import UserError
from am3_tf.inputs.names import synonyms

FILES = ("data.noun", "index.noun")
INSTALLED = ("/usr/share/wordnet", "~/nltk_data/corpora/wordnet", "~/nltk_data/corpora/wordnet.zip")
DOWNLOAD = "https://wordnetcode.princeton.edu/3.0/WNdb-3.0.tar.gz"
# Lexicographers' files. Things that can be photographed are also among the top-level nouns,
# artifacts, bodies, foods, natural objects and plants.
ANIMAL, PERSON = 5, 18
VISIBLE = {ANIMAL, PERSON, 3, 6, 8, 13, 17, 20}


@dataclasses.dataclass(frozen=True)
class Synset:
    id: str  # as ImageNet writes it: n01532829
    lemmas: list[str]
    parents: list[str]
    gloss: str
    file: int
    visible: bool

    @classmethod
    def of(cls, line: str) -> "Synset":
        head, _, gloss = line.partition("|")
        offset, file, _, count, *rest = head.split()
        end = 2 * int(count, 16)
        pointers = list(zip(rest[end + 1 :: 4], rest[end + 2 :: 4], strict=True))
        named = any(kind == "@i" for kind, _ in pointers)  # one person or place
        return cls(
            f"n{offset}",
            [lemma.replace("_", " ") for lemma in rest[:end:2]],
            [f"n{target}" for kind, target in pointers if kind in ("@", "@i")],
            gloss.partition('; "')[0].strip(),  # examples follow in quotes
            int(file),
            int(file) in VISIBLE and not named,
        )


class WordNet:
    def __init__(self, data: str, index: str) -> None:
        """From the text of FILES, whose licence lines start with a space."""
        stated = re.search(r"WordNet (\d\.\d)", data[:5000])
        self.version = stated[1] if stated else "of unknown version"
        synsets, entries = (re.findall(r"^\S.*", text, re.MULTILINE) for text in (data, index))
        self.synsets = {synset.id: synset for synset in map(Synset.of, synsets)}
        # For each lemma: its senses, commonest first, and how many of them a corpus attests.
        self.index: dict[str, tuple[list[Synset], int]] = {}
        for lemma, _, count, *rest in map(str.split, entries):
            senses = [self.synsets[f"n{offset}"] for offset in rest[-int(count) :]]
            self.index[lemma.replace("_", " ")] = senses, int(rest[-int(count) - 1])

    def ancestors(self, synset: Synset) -> Iterator[Synset]:
        """Nearest first."""
        queue = list(synset.parents)
        for parent in queue:
            yield self.synsets[parent]
            queue += [p for p in self.synsets[parent].parents if p not in queue]

    def meaning(self, class_id: str, name: str) -> Synset | None:
        """The synset with the class's id, or else the likeliest subject of a photo of that name.

        Other synonyms choose among a name's senses: `crane, bird` is not the machine.
        """
        if self.version == "3.0" and class_id in self.synsets:  # other versions move the ids
            return self.synsets[class_id]
        phrases = [" ".join(words).lower() for words in synonyms(name)]
        lemma = next((form for form in forms(phrases) if form in self.index), None)
        if not lemma:
            return None
        senses, attested = self.index[lemma]
        # A tiger or a whale is a person only in figures of speech.
        beast = any(synset.file == ANIMAL and synset.lemmas[0] == lemma for synset in senses)

        def fit(synset: Synset) -> tuple[int, ...]:
            family = (synset, *self.ancestors(synset))
            hints = {word.lower() for member in family for word in member.lemmas} & {*phrases}
            return (
                len(hints - {lemma}),
                synset.visible and not (beast and synset.file == PERSON),
                max(attested - senses.index(synset), 0),  # the others come in no useful order
                synset.lemmas[0] == lemma,
                synset.file == ANIMAL,
            )

        return max(senses, key=fit)


def forms(phrases: list[str]) -> Iterator[str]:
    """Each phrase and its singular, then the first without its leading words."""
    words = phrases[0].split() if phrases else []
    for phrase in (*phrases, *(" ".join(words[start:]) for start in range(1, len(words)))):
        yield from (phrase, phrase.replace(" ", "-"))
        yield from (phrase.removesuffix("s"), phrase.removesuffix("es"))


def read_wordnet(path: Path | None) -> WordNet:
    """From a folder, a .zip or a .tar.gz that holds FILES. The default is an installed copy."""
    usual = filter(None, (os.environ.get("WNSEARCHDIR"), *INSTALLED))
    places = [path] if path else [Path(place).expanduser() for place in usual]
    try:
        for place in filter(Path.exists, places):
            if len(found := dict(files_in(place))) == len(FILES):
                return WordNet(*(found[name].decode() for name in FILES))
    except (ValueError, LookupError, EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error):
        raise UserError(f"{place} is cut off or not WordNet; download {DOWNLOAD}.") from None
    raise UserError(
        f"There is no WordNet in {path or 'the usual places'}; install the package wordnet-base, "
        f"or download {DOWNLOAD} and point --wordnet at it."
    )


def files_in(place: Path) -> Iterator[tuple[str, bytes]]:
    if place.is_dir():
        paths = (folder / name for folder in (place / "dict", place) for name in FILES)
        yield from ((path.name, path.read_bytes()) for path in paths if path.is_file())
    elif zipfile.is_zipfile(place):
        with zipfile.ZipFile(place) as zipped:
            for member in zipped.namelist():
                if (name := PurePosixPath(member).name) in FILES:
                    yield name, zipped.read(member)
    else:
        with tarfile.open(place) as tar:
            for entry in tar:
                name = PurePosixPath(entry.name).name
                if name in FILES and (stream := tar.extractfile(entry)):
                    yield name, stream.read()
