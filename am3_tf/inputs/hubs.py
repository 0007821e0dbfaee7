"""Pretrained models, from KerasHub or TensorFlow Hub. Both libraries are optional."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from am3_tf.errors import UserError

EXTRAS = {"keras_hub": "pretrained", "tensorflow_hub": "hub", "pkg_resources": "hub"}


def is_module(handle: str) -> bool:
    """Whether `handle` names a SavedModel. Anything else is KerasHub's to load."""
    return handle.startswith(("http://", "https://")) or (Path(handle) / "saved_model.pb").exists()


@contextmanager
def loading(what: str, handle: str, flag: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # each hub has error types of its own
        if isinstance(error, ImportError) and (extra := EXTRAS.get(error.name or "")):
            raise UserError(
                f"The {what} {handle} needs the {extra} extra; "
                f"run pip install '.[{extra}]' in the clone."
            ) from None
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise UserError(
            f"Cannot load the {what} {handle} ({cause}); check the connection, "
            f"or point --{flag} at a copy in a folder."
        ) from None


def load_module(handle: str) -> tuple[Any, Callable[[Any], Any]]:
    """A SavedModel, and its function from a batch to a batch of vectors."""
    with warnings.catch_warnings(action="ignore"):  # about its own use of pkg_resources
        import tensorflow_hub

    # The default is in the shared temporary folder, where others could plant a model.
    os.environ.setdefault("TFHUB_CACHE_DIR", str(Path.home() / ".cache" / "tfhub_modules"))
    # On a thread of its own, to be outside any distribution strategy, inside which a loaded
    # function cannot be called.
    with ThreadPool(1) as pool:
        module = pool.apply(tensorflow_hub.load, [handle])
    function = module
    if not callable(module):
        names = module.signatures.keys()
        function = module.signatures["default" if "default" in names else "serving_default"]

    def encode(batch: Any) -> Any:
        result = function(batch)
        if not isinstance(result, dict):
            return result
        if len(result) > 1 and "default" not in result:
            raise ValueError(f"its outputs are {', '.join(result)}, and none is called default")
        return result.get("default", next(iter(result.values())))

    return module, encode


def module_weights(module: Any) -> list[Any]:
    """Every variable in a SavedModel, whether or not it lists them."""
    import tensorflow as tf

    found = tf.train.TrackableView(module).descendants()
    return [item for item in found if isinstance(item, tf.Variable)]
