"""python -m data_prep --dataset=mini_imagenet --source=DIR --word_vectors=FILE --output=DIR"""

import dataclasses
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from am3_tf import command, storage
from am3_tf.config import flags
from am3_tf.console import note, printable
from am3_tf.errors import UserError
from am3_tf.inputs.class_names import read_class_names
from am3_tf.inputs.names import ClassVector
from am3_tf.records.manifest import CLASS_SPLITS, FILES, MANIFEST, SHEET, Manifest, Pictures
from data_prep import cifar, cub, demo, folder, locate, mini_imagenet, tiered_imagenet
from data_prep.config import PrepareConfig
from data_prep.held_out import hold_out, training_classes
from data_prep.prepare import write_data
from data_prep.vectors import class_vectors

SOURCES = {
    "mini_imagenet": mini_imagenet.read,
    "tiered_imagenet": tiered_imagenet.read,
    "cub": cub.read,
    "cifar_fs": cifar.read,
    "fc100": cifar.read,
    "folder": folder.read,
    "demo": demo.read,
}


def main(argv: Sequence[str]) -> None:
    config = flags.parse(PrepareConfig, argv)
    output = storage.Output(config.output, MANIFEST, FILES, config.overwrite)
    output.check()
    if config.source and config.source.resolve().is_relative_to(config.output.resolve()):
        raise UserError("--source is inside --output, which would replace it; change --output.")
    with output.writing() as staging:
        text = prepare(locate.with_source(config, storage.scratch(staging)), staging)
    print(text)
    sheet = config.output / SHEET
    print(f"Wrote {config.output}" + f"; check its pictures and names in {sheet}" * sheet.exists())


def prepare(config: PrepareConfig, staging: Path) -> str:
    source = training_classes(SOURCES[config.dataset](config), config.merge_val)
    if config.hold_out:
        source = hold_out(source, config.hold_out)

    names = {c.id: c.name for c in source.classes}
    if config.class_names and not source.renamed:
        names |= read_class_names(config.class_names, names)
        renamed = [dataclasses.replace(c, name=names[c.id]) for c in source.classes]
        source = dataclasses.replace(source, classes=renamed)
    vectors, semantics = class_vectors(config, source, names)

    note(f"Found {len(names)} classes as {source.layout}.")
    pictures = Pictures(config.size, filter=config.filter)
    manifest = write_data(config.dataset, source, vectors, semantics, pictures, staging)
    return summary(manifest, vectors)


def summary(manifest: Manifest, vectors: Mapping[str, ClassVector]) -> str:
    width = max(map(len, ["class", *vectors]))
    lines = [f"split  {'class':{width}}  pictures  words in its vector"]
    for split, entry in manifest.splits.items():
        for c in entry.classes if split in CLASS_SPLITS else ():
            lines.append(f"{split:5}  {c.id:{width}}  {c.count:8}  {in_words(vectors[c.id])}")
    for split, entry in manifest.splits.items():
        total = sum(c.count for c in entry.classes)
        lines.append(f"{split}: {len(entry.classes)} classes, {total} pictures")
    return "\n".join(map(printable, lines))


def in_words(vector: ClassVector) -> str:
    parts = [" ".join(vector.words)] if vector.words else []
    if vector.unknown:
        parts.append(f"(no vector for: {' '.join(vector.unknown)})")
    if vector.meaning:
        parts.append(f"[{vector.meaning}]")
    if vector.sentence:
        parts.append(repr(textwrap.shorten(vector.sentence, 70)))
    return "  ".join(parts)


if __name__ == "__main__":
    command.run(main)
