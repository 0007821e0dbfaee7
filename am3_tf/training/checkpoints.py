"""Weights and optimizer state as .npz files, by name.

Not tf.train.Checkpoint: under Keras 3 it skips sublayers that are held in a list, in silence.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from am3_tf import storage
from am3_tf.console import note
from am3_tf.errors import Damaged, UserError, some
from am3_tf.kernels.portable import Compute
from am3_tf.methods import build_method
from am3_tf.methods.base import Method
from am3_tf.training.run import Run

Variables = Mapping[str, keras.Variable]
FACT = "fact/"
LOSS_SCALE = "optimizer/loss_scale"  # absent where the run began on hardware that needs none


def save(path: Path, variables: Variables, **facts: float) -> None:
    arrays = {name: np.asarray(variable.numpy()) for name, variable in variables.items()}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise FloatingPointError(path)
    arrays |= {FACT + name: np.asarray(value) for name, value in facts.items()}
    path.parent.mkdir(exist_ok=True)
    with storage.new_file(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def restore(path: Path, variables: Variables) -> dict[str, float]:
    """Sets every one of `variables`, and returns the facts that were saved beside them."""
    with storage.read_arrays(path) as stored:
        variables = {k: v for k, v in variables.items() if k != LOSS_SCALE or k in stored}
        if missing := [name for name in variables if name not in stored]:
            raise Damaged(f"{path} lacks {some(missing)}; restore this run's own file.")
        for name, variable in variables.items():
            if name.endswith("/fingerprint") and not np.isclose(stored[name], variable.numpy()):
                raise UserError(
                    f"The pretrained backbone is not the one that {path} was trained on; "
                    "point --backbone at that one, or train anew."
                )
            variable.assign(stored[name])
        names = {FACT + "step", *(name for name in stored if name.startswith(FACT))}
        return {name.removeprefix(FACT): stored[name].item() for name in names}


def resume(run: Run, variables: Variables, tidy: bool) -> int:
    """Restores the newest whole checkpoint, and returns its step. `tidy` sets the others aside."""
    saved = run.checkpoints()
    for kept in reversed(range(len(saved))):
        try:
            step = int(restore(saved[kept], variables)["step"])
        except Damaged:
            if not kept:
                raise
            continue
        for path in saved[kept + 1 :] if tidy else ():
            note(f"{path} is damaged, so training goes on from {saved[kept].name}.")
            path.replace(path.with_suffix(".damaged"))
        return step
    return 0


@contextmanager
def os_errors() -> Iterator[None]:
    """Around TensorFlow's own writes, which report a full disk in its own types."""
    try:
        yield
    except tf.errors.OpError as error:
        raise OSError(error.message.strip().splitlines()[-1]) from None


def new_method(run: Run, compute: Compute) -> Method:
    keras.utils.set_random_seed(run.config.seed)
    return method_of(run, compute)


def method_of(run: Run, compute: Compute) -> Method:
    return build_method(
        run.config,
        classes=len(run.splits["train"].classes),
        semantics_width=run.semantics.width,
        feature_width=run.features.width if run.features else 0,
        compute=compute,
    )


def trained_method(run: Run, weights: Path, compute: Compute) -> tuple[Method, int]:
    """The run's method with the weights in that file, and the step that they come from."""
    method = method_of(run, compute)  # a caller's own random state is left alone
    return method, int(restore(weights, method.named_weights())["step"])
