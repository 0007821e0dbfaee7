"""Each feature, through the command that users call, beside its baseline."""

import functools
import json
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from am3_tf import command
from am3_tf.data.sampling import Episodes
from am3_tf.records.manifest import CLASS_SPLITS
from am3_tf.records.reader import Split
from experiments.benchmarks import inputs
from experiments.benchmarks.measure import Measured, measure, ours

HERE = Path(__file__).parent
SIZES = ("small", "large")


class Row(NamedTuple):
    work: str
    ours: str
    baseline: str = ""
    ratio: str = ""
    gigabytes: str = ""


def rates(work: str, run: Measured, rate: float, **baselines: float) -> Row:
    theirs = ", ".join(f"{name} {value:.1f}/s" for name, value in baselines.items())
    ratios = ", ".join(f"{rate / value:.2f}×" for value in baselines.values())
    return Row(work, f"{rate:.1f}/s", theirs, ratios, f"{run.gigabytes:.2f}")


def times(work: str, run: Measured, name: str, seconds: float) -> Row:
    ratio = f"{seconds / run.seconds:.2f}×"
    return Row(
        work, f"{run.seconds:.1f} s", f"{name} {seconds:.1f} s", ratio, f"{run.gigabytes:.2f}"
    )


def alone(work: str, run: Measured) -> Row:
    return Row(work, f"{run.seconds:.1f} s", gigabytes=f"{run.gigabytes:.2f}")


class Cases:
    """`sizes` picks from each pair of a small and a large input."""

    def __init__(self, folder: Path, torch_python: str, sizes: tuple[str, ...]) -> None:
        self.folder, self.torch_python, self.sizes = folder, torch_python, sizes
        self.torch = functools.cache(self.run_torch)
        self.data = functools.cache(lambda n: inputs.prepared(folder / f"data{n}", n))
        self.train = functools.cache(self.run_train)

    @functools.cached_property
    def support(self) -> Path:
        return inputs.photos(self.folder / "support", 10, (4000, 3000))

    def each(self, small: int, large: int) -> list[int]:
        return [n for size, n in zip(SIZES, (small, large), strict=True) if size in self.sizes]

    def run_torch(self, mode: str) -> dict[str, float]:
        return dict(json.loads(measure(self.torch_python, HERE / "pytorch.py", mode).output))

    def run_train(self, method: str, precision: str = "auto") -> tuple[Path, Measured, float]:
        folder = self.folder / f"{method}_{precision}"
        flags = {"method": method, "precision": precision, "steps": 5, "eval_every": 0}
        if method == "am3_tadam":  # so that every step passes as many pictures
            flags["auxiliary_batch"] = 0
        run = ours("am3_tf.train", data_dir=self.data(600), run_dir=folder, **flags)
        return folder, run, float(re.findall(r"([\d.]+) images a second", run.output)[0])

    def step(self) -> Iterator[Row]:
        stock, tuned = (self.torch(mode)["train"] for mode in ("stock", "tuned"))
        _, run, plain = self.train("am3_protonets")
        yield rates("1-shot step, `am3_protonets`", run, plain, stock=stock, tuned=tuned)
        _, run, rate = self.train("am3_tadam")
        passed = rate * (145 + 25) / 145  # the support passes twice
        yield rates("The same, `am3_tadam`, by pictures passed", run, passed, am3_protonets=plain)
        _, run, rate = self.train("am3_protonets", "float32")
        yield rates("The same, `am3_protonets` in float32", run, rate, stock=stock)

    def evaluate(self) -> Iterator[Row]:
        for n in self.each(600, 12_000):
            run = ours(
                "am3_tf.evaluate", run_dir=self.train("am3_protonets")[0], data_dir=self.data(n)
            )
            yield times(
                f"`evaluate`, 1,000 tasks of {n:,} pictures",
                run,
                "stock",
                n / self.torch("stock")["embed"],
            )
        for n in self.each(5, 100):
            run = ours(
                "am3_tf.evaluate",
                run_dir=self.train("am3_tadam")[0],
                data_dir=self.data(600),
                tasks=n,
            )
            yield times(
                f"`evaluate`, `am3_tadam`, {n} tasks",
                run,
                "tuned",
                n * 110 / self.torch("tuned")["embed"],
            )

    def embed(self) -> Iterator[Row]:
        run_dir, data = self.train("am3_protonets")[0], self.data(600)
        run = ours("am3_tf.embed", run_dir=run_dir, output=self.folder / "features")
        n = sum(len(Split(data, name)) for name in CLASS_SPLITS)
        yield times(f"`embed`, {n:,} pictures", run, "stock", n / self.torch("stock")["embed"])

    def episodes(self) -> Iterator[Row]:
        command.load_tensorflow()
        from am3_tf.data.pipeline import batches

        for n in self.each(600, 12_000):
            episodes = Episodes(
                Split(self.data(n), "test"), ways=5, shots=1, queries=24, seed=0, tasks=5
            )
            feed = batches(episodes, range(501))
            next(feed)
            began = time.perf_counter()
            rate = 145 * sum(1 for _ in feed) / (time.perf_counter() - began)
            yield Row(f"Episode generator, {n:,} pictures", f"{rate:,.0f}/s")

    def prepare(self) -> Iterator[Row]:
        words = inputs.word_vectors(self.folder / "names.txt", 0)
        for size, counts in (((500, 375), (300, 10_000)), ((4000, 3000), (20, 200))):
            for n in self.each(*counts):
                source = inputs.photos(self.folder / f"photos{n}", n, size)
                plain = measure(
                    sys.executable, HERE / "plain.py", "prepare", source, f"{source}.raw"
                )
                run = ours(
                    "data_prep",
                    dataset="folder",
                    source=source,
                    word_vectors=words,
                    output=f"{source}.out",
                )
                yield times(
                    f"`data_prep`, {n:,} JPEGs of {size[0]}x{size[1]}", run, "Pillow", plain.seconds
                )

    def words(self) -> Iterator[Row]:
        source = inputs.photos(self.folder / "few", 10, (84, 84))
        for n in self.each(20_000, 2_200_000):
            path = inputs.word_vectors(self.folder / "glove.txt", n)
            plain = measure(sys.executable, HERE / "plain.py", "words", path)
            run = ours(
                "data_prep", dataset="folder", source=source, word_vectors=path, output=f"{path}{n}"
            )
            yield times(
                f"`data_prep`, word vectors of {n:,} lines", run, "parsing all", plain.seconds
            )
            path.unlink()

    def predict(self) -> Iterator[Row]:
        support = self.support
        for n in self.each(10, 400):
            queries = inputs.photos(self.folder / f"queries{n}", n, (4000, 3000))
            plain = measure(self.torch_python, HERE / "pytorch.py", "predict", support, queries)
            run = ours("am3_tf.predict", queries, support=support)
            yield times(f"`predict`, {n} JPEGs of 12 megapixels", run, "PyTorch", plain.seconds)

    def serve(self) -> Iterator[Row]:
        export = self.folder / "export"
        yield alone(
            "`export`, 10 classes", ours("am3_tf.export", support=self.support, output=export)
        )
        interfaces = {
            "Python API": ("api", self.support),
            "SavedModel": ("saved_model", export / "1"),
        }
        for width in self.each(500, 4000):
            size = (width, width * 3 // 4)
            queries = inputs.photos(self.folder / f"served{width}", 48, size)
            plain = measure(
                self.torch_python, HERE / "pytorch.py", "predict", self.support, queries
            )
            theirs = float(plain.output.split()[-1])
            for name, arguments in interfaces.items():
                run = ours("experiments.benchmarks.warm", *arguments, queries)
                for batch, rate in json.loads(run.output).items():
                    work = f"{name}, JPEGs of {size[0]}x{size[1]}, {batch} a call"
                    yield rates(work, run, rate, PyTorch=theirs)

    def help(self) -> Iterator[Row]:
        imported = measure(sys.executable, "-c", "import tensorflow").seconds
        yield times(
            "`train --help`", ours("am3_tf.train", "--help"), "importing TensorFlow", imported
        )

    def scale(self) -> Iterator[Row]:
        for percent in self.each(10, 100):
            source = inputs.tiered(self.folder / f"tiered{percent}", percent / 100)
            data, title = source / "data", f"{percent}% of tieredImageNet's size"
            run = ours(
                "data_prep",
                dataset="tiered_imagenet",
                source=source,
                word_vectors=source / "words.txt",
                output=data,
            )
            yield alone(f"`data_prep`, {title}", run)
        runs: dict[str, dict[str, object]] = {
            "one `am3_protonets` step": {"method": "am3_protonets", "steps": 1, "eval_every": 0},
            "one `am3_tadam` step": {"steps": 1, "eval_every": 0},
            "four `am3_tadam` steps, validated": {"steps": 4, "eval_every": 2, "val_tasks": 2},
        }
        for i, (work, flags) in enumerate(runs.items()):
            paths = {"flagfile": HERE.parent / "tiered1.flags", "data_dir": data}
            run = ours("am3_tf.train", **paths, run_dir=self.folder / f"tiered_run{i}", **flags)
            yield alone(f"`train` on it, {work}", run)
