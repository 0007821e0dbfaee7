"""Chooses where the class vectors come from: the data set's own table, or text."""

from collections.abc import Collection, Mapping

import numpy as np

from am3_tf.errors import UserError, some
from am3_tf.inputs.class_names import read_descriptions
from am3_tf.inputs.names import ClassVector
from am3_tf.inputs.semantics import (
    ENCODER,
    Sources,
    attribute_semantics,
    class_semantics,
    given_semantics,
)
from am3_tf.inputs.word_vectors import WordVectors, read_word_vectors
from am3_tf.inputs.wordnet import read_wordnet
from am3_tf.records.manifest import PLAIN, Semantics
from data_prep import locate
from data_prep.config import PrepareConfig
from data_prep.source import Source


def class_vectors(
    config: PrepareConfig, source: Source, names: Mapping[str, str]
) -> tuple[dict[str, ClassVector], Semantics]:
    if source.attributes and config.semantics == ("attributes",):
        return attribute_semantics(source.attributes)
    own_words = config.word_vectors or config.class_names or config.download
    if source.name_vectors and config.semantics == ("name",) and not own_words:
        if blank := [c for c in names if not np.any(source.name_vectors.get(c, 0))]:
            raise UserError(f"The source has no vector for {some(blank)}; give --word_vectors.")
        return given_semantics("AM3's word embeddings", source.name_vectors)
    descriptions = read_descriptions(config.descriptions, names) if config.descriptions else {}
    return class_semantics(names, text_sources(config, source), descriptions)


def text_sources(config: PrepareConfig, source: Source) -> Sources:
    def read_words(wanted: Collection[str]) -> WordVectors:
        if source.word_vectors and not config.word_vectors:
            return source.word_vectors
        if path := locate.word_vectors(config):
            return read_word_vectors(path, wanted)
        raise UserError("--word_vectors is missing; point it at GloVe, or add --download.")

    return Sources(
        name=config.uses("name"),
        wordnet=read_wordnet(config.wordnet) if config.uses("wordnet") else None,
        encoder=(config.sentence_encoder or ENCODER) if config.uses("sentence") else None,
        template=config.sentence_template or PLAIN,
        read_words=read_words if config.uses("name", "wordnet") else None,
    )
