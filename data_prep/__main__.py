"""python -m data_prep --dataset=mini_imagenet --source=DIR --word_vectors=FILE --output=DIR"""

import dataclasses
from collections.abc import Mapping, Sequence

from am3_tf import command, storage
from am3_tf.config import flags
from am3_tf.console import note
from am3_tf.errors import UserError
from am3_tf.inputs.names import ClassVector, class_vectors, wanted_words
from am3_tf.inputs.word_vectors import read_word_vectors
from am3_tf.records.manifest import FILES, MANIFEST, Manifest, Pictures
from data_prep import cifar, demo, folder, mini_imagenet
from data_prep.class_names import read_class_names
from data_prep.config import PrepareConfig

SOURCES = {
    "mini_imagenet": mini_imagenet.read,
    "cifar_fs": cifar.read,
    "fc100": cifar.read,
    "folder": folder.read,
    "demo": demo.read,
}


def main(argv: Sequence[str]) -> None:
    config = flags.parse(PrepareConfig, argv)
    output = storage.Output(config.output, MANIFEST, FILES, config.overwrite)
    output.check()
    source = SOURCES[config.dataset](config)

    names = {c.id: c.name for c in source.classes}
    if config.class_names:
        names |= read_class_names(config.class_names, names)
        renamed = [dataclasses.replace(c, name=names[c.id]) for c in source.classes]
        source = dataclasses.replace(source, classes=renamed)
    words = source.word_vectors
    if config.word_vectors:
        words = read_word_vectors(config.word_vectors, wanted_words(names.values()))
    if words is None:
        raise UserError("--word_vectors is missing; point it at GloVe, such as glove.6B.zip.")
    vectors = class_vectors(names, words.vectors)

    command.load_tensorflow()
    from data_prep.prepare import write_splits

    note(f"Found {len(names)} classes as {source.layout}.")
    with output.writing() as staging:
        splits = write_splits(source, vectors, config.size, staging)
        pictures = Pictures(config.size)
        manifest = Manifest(config.dataset, source.layout, pictures, words.semantics, splits)
        manifest.save(staging)
    print(summary(manifest, vectors))
    print(f"Wrote {config.output}")


def summary(manifest: Manifest, vectors: Mapping[str, ClassVector]) -> str:
    width = max(map(len, ["class", *vectors]))
    lines = [f"split  {'class':{width}}  pictures  words in its vector"]
    for split, entry in manifest.splits.items():
        for c in entry.classes:
            unknown = vectors[c.id].unknown
            lacking = f"  (no vector for: {' '.join(unknown)})" if unknown else ""
            lines.append(f"{split:5}  {c.id:{width}}  {c.count:8}  {' '.join(c.words)}{lacking}")
    for split, entry in manifest.splits.items():
        total = sum(c.count for c in entry.classes)
        lines.append(f"{split}: {len(entry.classes)} classes, {total} pictures")
    return "\n".join(lines)


if __name__ == "__main__":
    command.run(main)
