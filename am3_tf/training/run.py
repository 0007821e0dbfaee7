"""A run's folder: what was asked for, on which data, and which files hold its weights."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from am3_tf import storage
from am3_tf.config.flags import show
from am3_tf.config.train import TrainConfig
from am3_tf.console import note
from am3_tf.errors import UserError, some
from am3_tf.records.manifest import Features, Manifest, Pictures, Semantics
from am3_tf.records.reader import Split

FORMAT_VERSION = 4
RUN = "run.json"


@dataclasses.dataclass(frozen=True)
class SplitUsed:
    classes: list[str]
    sha256: str
    embeddings_sha256: str

    @classmethod
    def of(cls, manifest: Manifest, name: str) -> "SplitUsed | None":
        if not (entry := manifest.splits.get(name)):
            return None
        return cls([c.id for c in entry.classes], entry.sha256, entry.embeddings_sha256)


@dataclasses.dataclass(frozen=True)
class Run:
    config: TrainConfig
    pictures: Pictures
    semantics: Semantics
    splits: dict[str, SplitUsed]  # those that training opens
    features: Features | None = None  # where the data holds these in place of pictures

    @classmethod
    def plan(cls, config: TrainConfig, splits: Sequence[Split]) -> "Run":
        manifest = splits[0].manifest
        used = {s.name: found for s in splits if (found := SplitUsed.of(manifest, s.name))}
        if config.features != bool(manifest.features):
            held = "features" if manifest.features else "pictures"
            raise UserError(f"{config.data_dir} holds {held}; leave out --features.")
        return cls(config, manifest.pictures, manifest.semantics, used, manifest.features)

    @classmethod
    def load(cls, folder: Path, flag: str = "run_dir") -> "Run":
        if not (folder / RUN).is_file():
            raise UserError(
                f"There is no run in {folder}; "
                f"make one with `python -m am3_tf.train`, or point --{flag} at it."
            )
        with storage.read_json(folder / RUN, FORMAT_VERSION) as content:
            recipe: dict[str, Any] = {
                k: tuple(v) if isinstance(v, list) else v for k, v in content["config"].items()
            }
            data_dir, near = Path(content["data_dir"]), content.get("data_dir_from_run")
            if near and not data_dir.exists() and (folder / near).exists():  # both have moved
                data_dir = (folder / near).resolve()
            return cls(
                TrainConfig(**recipe, data_dir=data_dir, run_dir=folder),
                Pictures(**content["pictures"]),
                Semantics.of(content["semantics"]),
                {name: SplitUsed(**used) for name, used in content["splits"].items()},
                Features.of(content.get("features")),
            )

    @property
    def folder(self) -> Path:
        return self.config.run_dir

    @property
    def chosen(self) -> Path:
        """The weights that did best on validation or, without validation, the last ones."""
        return self.folder / "model.npz"

    @property
    def calibration(self) -> Path:
        return self.folder / "calibration.json"

    @property
    def cache(self) -> Path:
        """The training pictures as the pretrained backbone embeds them."""
        return self.folder / "features.npz"

    @property
    def results(self) -> Path:
        return self.folder / "results"

    def checkpoint(self, step: int) -> Path:
        return self.folder / "checkpoints" / f"step-{step:09d}.npz"

    def checkpoints(self) -> list[Path]:
        """Oldest first."""
        return sorted((self.folder / "checkpoints").glob("step-*.npz"))

    def finished(self) -> bool:
        return self.checkpoint(self.config.steps).exists()

    def weights_file(self) -> Path:
        """The chosen weights or, before any choice, the newest."""
        files = [self.chosen] if self.chosen.exists() else self.checkpoints()
        if not files:
            raise UserError(f"{self.folder} has no weights yet; let `train` run for longer.")
        if self.checkpoints() and not self.finished():
            note(f"{self.folder} is unfinished; its `train` command will resume it.")
        return files[-1]

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Starts the folder, or takes it up again if it holds this very run."""
        self.check_folder()  # before the lock's file is made
        with storage.locked(self.folder):
            self.check_folder()
            self.save()
            yield

    def save(self, data_dir: str | None = None) -> None:
        content: dict[str, Any] = dataclasses.asdict(self) | {"config": self.config.recipe()}
        data, folder = self.config.data_dir.resolve(), self.folder.resolve()
        content["data_dir"] = str(data) if data_dir is None else data_dir
        if data_dir is None and data.drive == folder.drive:
            content["data_dir_from_run"] = os.path.relpath(data, folder)
        storage.write_json(self.folder / RUN, FORMAT_VERSION, content)

    def check_folder(self) -> None:
        present = {path.name for path in self.folder.glob("*")} - {storage.LOCK, storage.PARTIAL}
        if RUN not in present:
            if self.folder.is_file() or present:
                raise UserError(f"{self.folder} holds other files; pick a new --run_dir.")
            return
        earlier = Run.load(self.folder)
        if present == {RUN}:  # it never began, as when its backbone would not load
            return
        if changes := differences(earlier.config.recipe(), self.config.recipe()):
            raise UserError(
                f"{self.folder} was started with {changes}; "
                "use the same flags to resume it, or pick a new --run_dir."
            )
        if earlier.splits != self.splits:
            raise UserError(
                f"{self.config.data_dir} is not the data that {self.folder} was started on; "
                "point --data_dir at that data, or pick a new --run_dir."
            )

    def lender(self) -> "Run | None":
        """The run of --backbone_from, while this one has no weights of its own.

        It must have done just the pretraining that this run would, so the result is the same.
        """
        if not self.config.backbone_from or self.checkpoints():
            return None
        other = Run.load(self.config.backbone_from, "backbone_from")
        theirs, ours = other.config.pretraining_recipe(), self.config.pretraining_recipe()
        if changes := differences(theirs, ours):
            fault = f"was started with {changes}"
        elif other.splits["train"].sha256 != self.splits["train"].sha256:
            fault = "trained on other pictures"
        elif not any(
            file >= other.checkpoint(self.config.pretrain_steps) for file in other.checkpoints()
        ):
            fault = "has no checkpoint from after its pretraining"
        else:
            return other
        raise UserError(f"{other.folder} {fault}; leave out --backbone_from, or name another run.")

    def check_form(self, manifest: Manifest, folder: Path) -> None:
        """Refuses data that the run's network cannot take."""
        if manifest.features != self.features:
            theirs, ours = (
                f"features of {features.source}" if features else "pictures"
                for features in (manifest.features, self.features)
            )
            raise UserError(
                f"{folder} holds {theirs}, not the run's own {ours}; change --data_dir."
            )
        if manifest.pictures != self.pictures:
            raise UserError(
                f"{folder} has {manifest.pictures.size}-pixel {manifest.pictures.filter} pictures, "
                f"unlike the run; prepare it with --image_size={self.pictures.size} "
                f"--filter={self.pictures.filter}."
            )

    def trained_on(self, manifest: Manifest) -> bool:
        return all(SplitUsed.of(manifest, name) == used for name, used in self.splits.items())


def differences(was: dict[str, Any], now: dict[str, Any]) -> str:
    changed = [name for name in was if name in now and was[name] != now[name]]
    return some([f"--{name}={show(was[name])} (not {show(now[name])})" for name in changed])
