"""Ways to make small inputs and to run the commands."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from am3_tf import evaluate as evaluate_command
from am3_tf import train as train_command
from am3_tf.config import train as train_config
from am3_tf.config.baselines import BASELINES
from am3_tf.errors import UserError
from am3_tf.inputs.semantics import attribute_semantics
from am3_tf.kernels.portable import Compute
from am3_tf.methods import FAST as FAST_METHODS
from am3_tf.methods import METHODS, build_method
from am3_tf.records.manifest import Features, Pictures
from data_prep import __main__ as prepare_command
from data_prep.held_out import hold_out
from data_prep.prepare import write_data
from data_prep.source import Source, SourceClass

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
MINI1 = f"--flagfile={ROOT / 'experiments/mini1.flags'}"
TINY = {"widths": "4,8", "steps": 4, "val_tasks": 3, "replicas": 1, "precision": "float32"}
TINY["seed"] = 1  # its first step has an auxiliary step
MINI_FAST = f"--flagfile={ROOT / 'experiments/mini_fast.flags'}"
FAST = {"pretrain": 0.5, "strides": "2,1", "crop_sizes": "8,12", "crop_changes": 0.5}
FAST |= {"steps": 8, "pretrain_batch": 12, "view_sizes": "12,14"}
# Each method, and the fast recipe of those that have one.
VARIANTS = [*METHODS, *(f"fast_{name}" for name in FAST_METHODS)]
NARROW = {
    "hidden_scale": 0.02,
    "latent_size": 5,
    "samples": 14,
    "softmax_steps": 10,
    "fit_steps": 5,
}
WORDS = [f"word{letter}" for letter in "abcdefghijklmnopqrst"]

needs_real_files = pytest.mark.skipif(not SHARED.is_dir(), reason=f"no real files in {SHARED}")


def flags(**values):
    return [f"--{name}={value}" for name, value in values.items()]


def call(command, *argv, **values):
    """Runs a command in this process and returns its stdout."""
    with redirect_stdout(io.StringIO()) as out:
        command.main([*argv, *flags(**values)])
    return out.getvalue()


def prepare(*argv, **values):
    return call(prepare_command, *argv, **values)


def tiny(values):
    """Flags for a small run. `method` may be any of VARIANTS."""
    method = values.get("method", "")
    if method.startswith("fast_") or method in BASELINES:
        return TINY | FAST | narrow(method) | values | {"method": method.removeprefix("fast_")}
    return TINY | values


def narrow(method):
    rules = train_config.TrainConfig.rules()
    return {name: value for name, value in NARROW.items() if method in rules[name].methods}


def train(data_dir, run_dir, **values):
    flagfile = MINI_FAST if values.get("method", "").startswith("fast_") else MINI1
    return call(train_command, flagfile, data_dir=data_dir, run_dir=run_dir, **tiny(values))


def train_head(data_dir, run_dir, **values):
    values = {"backbone_size": 16, "steps": 4, "val_tasks": 30, "replicas": 1} | values
    flagfile = f"--flagfile={ROOT / 'experiments/pretrained.flags'}"
    return call(train_command, flagfile, data_dir=data_dir, run_dir=run_dir, **values)


def train_on_features(data_dir, run_dir, method, **values):
    settings = {"steps": 150, "eval_every": 0, "replicas": 1, "learning_rate": 0.01}
    if method in BASELINES:
        settings |= narrow(method)
    if method == "revise_fsl":  # only the prototypical loss ties its two codes class by class
        settings |= {"name_shots": 10, "fsl_weight": 10, "scale": 3}
    return call(
        train_command, data_dir=data_dir, run_dir=run_dir, method=method, **settings | values
    )


def evaluate(run_dir, **values):
    values = {"precision": "float32", "save": False} | values
    if values.get("protocol") != "generalized":
        values.setdefault("tasks", 6)
    return json.loads(call(evaluate_command, "--json", run_dir=run_dir, **values))


def shell(module, *argv, python=(sys.executable,), **options):
    """Runs a command in a process of its own."""
    return subprocess.run([*python, "-m", module, *argv], capture_output=True, text=True, **options)


def refused(pattern):
    """A UserError that is one line and matches `pattern`."""
    return pytest.raises(UserError, match=pattern, check=lambda error: "\n" not in str(error))


def tiny_config(data_dir=".", **values):
    return train_config.parse(flags(data_dir=data_dir, run_dir=".", **tiny(values)))


def tiny_method(name, compute=None, semantics_width=6, **values):
    """A method whose weights are all disturbed, so that gates and statistics matter."""
    config = tiny_config(method=name, **values)
    method = build_method(
        config, classes=7, semantics_width=semantics_width, compute=compute or Compute()
    )
    random = np.random.default_rng(0)
    for key, weight in sorted(method.named_weights().items()):
        low = 0.5 if key.endswith(("variance", "gamma", "gate", "span")) else -0.3
        sees_pixels = key.endswith(("block0/conv0/kernel", "block0/shortcut/kernel"))
        weight.assign(random.uniform(low, low + 0.6, weight.shape) / (100 if sees_pixels else 1))
    if name in BASELINES:  # centred, or their networks could not tell these pictures apart
        pictures = np.stack([noise(i) // (1 + i) for i in range(6)])[None]
        method.space.fit([method.embed(pictures, training=False)[0]])
    return method


def arrays(path):
    with np.load(path) as stored:
        return dict(stored)


def last_checkpoint(run_dir):
    return arrays(max(run_dir.glob("checkpoints/*.npz")))


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def noise(seed, size=12):
    return np.random.default_rng(seed).integers(0, 256, (size, size, 3), np.uint8)


def write_photos(root, classes, count=3, size=12, first=0):
    """Picture i of class number c is noise(1000 c + i)."""
    for c, name in enumerate(classes, first):
        (root / name).mkdir(parents=True)
        for i in range(count):
            Image.fromarray(noise(1000 * c + i, size)).save(root / name / f"{i:03}.png")
    return root


def tinted(colour, seed=0):
    return (np.array(colour) * 0.8 + noise(seed) * 0.2).astype(np.uint8)


def write_colours(root, colours, count=1):
    for name, colour in colours.items():
        (root / name).mkdir(parents=True)
        for i in range(count):
            Image.fromarray(tinted(colour, i)).save(root / name / f"{i}.png")
    return root


def write_features(output, names=None):
    """24, 5 and 6 classes of 16. A class's mean is a linear map of its vector, with some noise."""
    random, splits = np.random.default_rng(0), ["train"] * 24 + ["val"] * 5 + ["test"] * 6
    table, to_visual = random.normal(size=(len(splits), 4)), random.normal(size=(4, 12))
    means = table @ to_visual + 0.2 * random.normal(size=(len(splits), 12))
    rows = (means[:, None] + random.normal(size=(len(splits), 16, 12))).astype(np.float32)
    ids = [f"c{c:02}" for c in range(len(splits))]
    classes = map(SourceClass, ids, names or ids, splits, map(list, rows))
    source = Source("synthetic", [*classes], features=Features("synthetic", "0", 12))
    vectors = attribute_semantics(dict(zip(ids, table, strict=True)))
    output.mkdir()
    write_data("folder", hold_out(source, 0.25), *vectors, Pictures(8), output)
    return output


def write_vectors(path, words=WORDS, width=6, seed=0):
    table = np.random.default_rng(seed).normal(size=(len(words), width)).round(3)
    lines = [" ".join([word, *map(str, row)]) for word, row in zip(words, table, strict=True)]
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return path
