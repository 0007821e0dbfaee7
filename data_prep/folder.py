"""The user's own photos, in a folder for each class."""

from am3_tf.console import note
from am3_tf.errors import UserError
from data_prep import splits
from data_prep.class_folders import find_class_folders
from data_prep.config import PrepareConfig
from data_prep.source import Source, SourceClass


def read(config: PrepareConfig) -> Source:
    root = config.existing_source()
    found = find_class_folders(root)
    ids = found.pictures.keys()
    trained = {class_id for class_id, split in found.splits if split == "train"}
    held_out = {class_id for class_id, split in found.splits if split != "train"}
    if config.split_file or held_out - trained:
        if config.seed is not None:
            raise UserError("The classes are already divided, so --seed has no use; remove it.")
        if config.split_file:
            split_of = splits.read_split_file(config.split_file, ids)
        else:
            split_of = splits.one_split_each(found.splits, root)
    else:
        if held_out:
            note("The split folders divide pictures, not classes, so they are pooled.")
        split_of = splits.divide(ids, config.seed or 0)
    classes = [SourceClass(c, c, split_of[c], pictures) for c, pictures in found.pictures.items()]
    return Source(found.layout, classes)
