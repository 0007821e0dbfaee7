"""python -m am3_tf.train --flagfile=experiments/mini1.flags"""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from am3_tf import command
from am3_tf.config import train as train_config
from am3_tf.config.cluster import Cluster
from am3_tf.console import note
from am3_tf.data.sampling import Episodes
from am3_tf.evaluation.protocol import Protocol, calibration_episodes, validation_protocol
from am3_tf.records.manifest import Manifest
from am3_tf.records.reader import Split
from am3_tf.training.run import Run


def main(argv: Sequence[str]) -> None:
    run, split, validation = plan(argv)
    cluster, lender = Cluster(), run.lender()
    with run.claimed() if cluster.chief else contextlib.nullcontext():
        command.load_tensorflow()
        from am3_tf.training.machines import together

        with together(cluster):
            train(run, split, validation, lender, cluster)


def holds_features(folder: Path) -> bool:
    return bool(Manifest.load(folder).features)


def plan(argv: Sequence[str]) -> tuple[Run, Split, Protocol | None]:
    """Refuses an impossible run before anything is written."""
    config = train_config.parse(argv, holds_features)
    split = Split(config.data_dir, "train")
    if not config.plain:
        Episodes.for_training(split, config)
    validation = validation_protocol(config) if config.eval_every else None
    splits = [split, validation.split] if validation else [split]
    return Run.plan(config, splits), split, validation


def train(
    run: Run, split: Split, validation: Protocol | None, lender: Run | None, cluster: Cluster
) -> None:
    import tensorflow as tf

    from am3_tf.evaluation.calibration import Calibration, calibrate
    from am3_tf.evaluation.evaluator import Evaluator
    from am3_tf.kernels import hardware
    from am3_tf.training.checkpoints import new_method, restore
    from am3_tf.training.loop import Trainer
    from am3_tf.training.machines import meet

    config = run.config
    tf.config.experimental.enable_op_determinism()  # for exact resume
    strategy = hardware.choose_strategy(config.replicas, cluster.size)
    compute = hardware.choose_compute(config.precision)
    with strategy.scope():
        method = new_method(run, compute)
    evaluator = Evaluator(method, config.val_tasks, strategy)
    validate = (lambda: evaluator(validation)[0].summary()) if validation else None
    trainer = Trainer(run, method, split, strategy, validate, cluster)
    meet(cluster, strategy, (config.recipe(), run.splits, compute.policy, trainer.step))

    replicas = strategy.num_replicas_in_sync
    note(f"{config.method}: {work(config)}; {compute.policy}; replicas: {replicas}")
    if lender:
        note(f"Taking the pretrained backbone of {lender.folder}.")
        trainer.borrow(lender)
    elif trainer.step:
        note(f"Resuming {run.folder} at step {trainer.step} of {config.steps}.")
    trainer.train()
    kept = int(trainer.chosen["step"])
    # `predict` takes no features, and does not train on its support as a plain baseline would.
    calibrates = cluster.chief and not (config.features or config.plain)
    if validation and calibrates and not Calibration.load(run.calibration, kept):
        note("Calibrating on the validation classes, for `predict`.")
        restore(run.chosen, method.named_weights())
        # These tasks are four times as large, which tells where every task is embedded anew.
        tasks = config.val_tasks if method.embeds_once else max(2, config.val_tasks // 4)
        (scored,) = evaluator.scored(calibration_episodes(validation.split), tasks=tasks)
        calibrate(scored, kept).save(run.calibration)
    meet(cluster, strategy)  # a machine that left early would count as lost

    result = f"{run.folder}: {config.steps} steps done; kept step {kept}"
    if validation:
        result += f", validation accuracy {trainer.chosen['accuracy']:.2f}%"
    if rate := trainer.throughput.rate():
        result += f"; {rate:.1f} images a second"
    print(result)


def work(config: train_config.TrainConfig) -> str:
    if config.features:
        return f"{config.steps} steps on the features in {config.data_dir}"
    if config.backbone:
        return f"{config.steps} steps on the cached features of {config.backbone}"
    if config.pretrain:
        return (
            f"{config.pretrain_steps} steps of pretraining on {config.pretrain_batch} pictures, "
            f"then {config.steps - config.pretrain_steps} on cached features"
        )
    return (
        f"{config.tasks_per_step} tasks a step, {config.ways}-way {config.shots}-shot "
        f"with {config.queries} queries"
    )


if __name__ == "__main__":
    command.run(main)
