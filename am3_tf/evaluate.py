"""python -m am3_tf.evaluate --run_dir=DIR"""

import json
from collections.abc import Sequence
from typing import Any

from am3_tf import command
from am3_tf.config import flags
from am3_tf.config.evaluate import EvaluateConfig
from am3_tf.evaluation.protocol import evaluation_episodes
from am3_tf.training.run import Run


def main(argv: Sequence[str]) -> None:
    config = flags.parse(EvaluateConfig, argv)
    run = Run.load(config.run_dir)
    protocols = evaluation_episodes(run, config)
    weights = run.weights_file()

    command.load_tensorflow()
    from am3_tf.evaluation.evaluator import Evaluator
    from am3_tf.kernels.hardware import choose_compute
    from am3_tf.training.checkpoints import trained_method

    compute = choose_compute(config.precision)
    method, step = trained_method(run, weights, compute)
    method.use_names = config.use_names
    names = config.use_names and run.config.uses_semantics
    for episodes, scores in zip(
        protocols, Evaluator(method, config.tasks)(*protocols), strict=True
    ):
        result = scores.summary() | {
            "ci95": scores.ci95,
            "method": run.config.method,
            "names": names,
            "step": step,
            "dataset": episodes.split.manifest.dataset,
            "split": config.split,
            "classes": len(episodes.rows),
            "ways": episodes.ways,
            "shots": episodes.shots,
            "queries": episodes.queries,
            "tasks": config.tasks,
            "seed": config.seed,
            "precision": compute.policy,
        }
        print(json.dumps(result) if config.json else in_words(result, config.use_names))


def in_words(result: dict[str, Any], use_names: bool) -> str:
    line = "{method} at step {step}: {accuracy:.2f}%"
    if result["ci95"] is not None:
        line += " ± {ci95:.2f}"
    if result["names"]:
        line += ", mean λ {lambda_mean:.2f}"
    if not use_names:
        line += ", pictures alone"
    line += " ({tasks} {split} tasks, {ways}-way {shots}-shot, {queries} queries each)"
    return line.format_map(result)


if __name__ == "__main__":
    command.run(main)
