"""python -m am3_tf.evaluate --run_dir=DIR"""

import json
from collections.abc import Sequence

from am3_tf import command
from am3_tf.config import flags
from am3_tf.config.evaluate import EvaluateConfig
from am3_tf.evaluation.protocol import evaluation_episodes
from am3_tf.training.run import Run


def main(argv: Sequence[str]) -> None:
    config = flags.parse(EvaluateConfig, argv)
    run = Run.load(config.run_dir)
    episodes = evaluation_episodes(run, config)
    weights = run.weights_file()

    command.load_tensorflow()
    from am3_tf.evaluation.evaluator import Evaluator
    from am3_tf.kernels.hardware import choose_compute
    from am3_tf.training.checkpoints import trained_method

    compute = choose_compute(config.precision)
    method, step = trained_method(run, weights, compute)
    scores = Evaluator(method, episodes, config.tasks)()
    result = scores.summary() | {
        "ci95": scores.ci95,
        "method": run.config.method,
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
    if config.json:
        print(json.dumps(result))
        return
    interval = "" if scores.ci95 is None else f" ± {scores.ci95:.2f}"
    mix = f", mean λ {result['lambda_mean']:.2f}" if run.config.uses_semantics else ""
    print(
        f"{run.config.method} at step {step}: {scores.accuracy:.2f}%{interval}{mix} "
        f"({config.tasks} {config.split} tasks, {episodes.ways}-way {episodes.shots}-shot, "
        f"{episodes.queries} queries each)"
    )


if __name__ == "__main__":
    command.run(main)
