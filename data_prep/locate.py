"""From what the user named to files that a source can read: downloaded, and unpacked."""

from dataclasses import replace
from pathlib import Path

from data_prep.archives import unpacked
from data_prep.config import CACHE, PrepareConfig
from data_prep.downloads import ARCHIVES, GLOVE, KNOWN, fetch


def fetched(config: PrepareConfig, name: str) -> Path:
    return fetch(name, (config.cache_dir or CACHE).expanduser())


def with_source(config: PrepareConfig, scratch: Path) -> PrepareConfig:
    source, archive = config.source, ARCHIVES.get(config.dataset)
    if archive and not source and config.download:
        source = fetched(config, archive)
    elif (
        archive
        and source
        and (source / archive).is_file()
        and not (source / archive.split(".")[0]).exists()
    ):
        source /= archive
    return (
        replace(config, source=unpacked(source, scratch)) if source and source.is_file() else config
    )


def word_vectors(config: PrepareConfig) -> Path | None:
    path = config.word_vectors or Path(GLOVE)
    if config.download and str(path) in KNOWN and not path.exists():
        return fetched(config, str(path))
    return path if config.download else config.word_vectors
