"""python -m am3_tf.evaluate --run_dir=DIR"""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

from am3_tf import command
from am3_tf.config import flags
from am3_tf.config.evaluate import EvaluateConfig
from am3_tf.console import note
from am3_tf.evaluation.protocol import Protocol, evaluation_protocols
from am3_tf.evaluation.results import Result, Trial, options_of
from am3_tf.training.run import Run


def main(argv: Sequence[str]) -> None:
    config = flags.parse(EvaluateConfig, argv)
    run = Run.load(config.run_dir)
    evaluate(run, config, evaluation_protocols(run, config))


def evaluate(run: Run, config: EvaluateConfig, protocols: Sequence[Protocol]) -> None:
    weights = run.weights_file()

    command.load_tensorflow()
    from am3_tf.evaluation.evaluator import Evaluator
    from am3_tf.kernels.hardware import choose_compute
    from am3_tf.training.checkpoints import trained_method

    compute = choose_compute(config.precision)
    method, step = trained_method(run, weights, compute)
    method.use_names = config.use_names
    split, evaluator = protocols[0].split, Evaluator(method, config.task_count)
    options = options_of(run, config, split)
    for protocol, scores in zip(protocols, evaluator(*protocols), strict=True):
        trial = Trial.of(protocol, config.task_count)
        shown = scores.summary() | {"ci95": scores.ci95, "method": run.config.method}
        shown |= {"names": options["names"], "step": step, "precision": compute.policy}
        shown |= dataclasses.asdict(trial)
        print(json.dumps(shown) if config.json else in_words(shown, config.use_names))
        try:
            if config.save:
                Result.of(trial, options, step, scores, split).save(run)
        except OSError as error:  # a run that is only to be read can still be scored
            note(f"The result could not be kept for `report`: {error}")


def in_words(result: dict[str, Any], use_names: bool) -> str:
    generalized = result["protocol"] == "generalized"
    line = "{method} at step {step}: " + "harmonic mean " * generalized + "{accuracy:.2f}%"
    if result["ci95"] is not None:
        line += " ± {ci95:.2f}"
    if generalized:
        line += ", seen {seen:.2f}%, unseen {unseen:.2f}%, unseen alone {unseen_alone:.2f}%"
    if result["names"]:
        line += ", mean λ {lambda_mean:.2f}"
    if not use_names:
        line += ", pictures alone"
    if generalized:
        line += " ({classes} unseen {split} classes of {ways}, {shots}-shot"
    else:
        line += " ({tasks} {split} tasks, {ways}-way {shots}-shot, {queries} queries each"
    if result["draws"]:
        line += "; {protocol} protocol, support sets: {draws}"
    return f"{line})".format_map(result)


if __name__ == "__main__":
    command.run(main)
