from pathlib import Path

import pytest

from am3_tf.config.flags import show
from am3_tf.config.train import METRIC, PUBLISHED, parse
from tests.helpers import MINI1, ROOT, refused


def experiment(name, *argv):
    return parse([f"--flagfile={ROOT}/experiments/{name}.flags", *argv])


@pytest.mark.parametrize(
    ("name", "expected"),
    [("mini1", (1, 5, 24, 5)), ("mini5", (5, 2, 32, 7)), ("mini10", (10, 1, 64, 10))],
)
def test_the_papers_settings(name, expected):
    c = experiment(name)
    assert (c.shots, c.tasks_per_step, c.queries, c.scale) == expected
    assert (c.method, c.steps, c.drop_rate, c.widths[-1]) == ("am3_tadam", 30_000, 0.7, 512)


def drops(config):
    return [step for step in range(1, config.steps) if config.rate(step) != config.rate(step - 1)]


def test_the_schedule_scales_with_steps():
    assert drops(experiment("mini1")) == [15_000, 17_500, 20_000]
    assert drops(experiment("mini1", "--steps=120")) == [60, 70, 80]
    assert experiment("mini1").rate(29_999) == pytest.approx(1e-4)
    assert experiment("mini1", "--steps=1").rate(0) == 0.1


def test_both_stages_of_the_fast_recipe_scale_with_steps():
    short = experiment("mini_fast", "--steps=120")
    assert (short.pretrain_steps, drops(short)) == (108, [114, 115, 116])
    assert experiment("mini_fast", "--steps=1").pretrain_steps == 0
    assert not experiment("mini_fast", "--method=tadam").pretrain


def test_a_short_run_validates_on_fewer_tasks():
    tasks = [experiment("mini1", f"--steps={steps}").val_tasks for steps in (1, 200, 30_000)]
    assert tasks == [2, 40, 200]
    assert experiment("mini1", "--steps=1", "--val_tasks=50").val_tasks == 50


def test_another_method_brings_its_own_settings():
    scales = [experiment("mini5", f"--method={method}").scale for method in METRIC]
    assert scales == [1, 1, 7.5, 7]
    assert drops(experiment("fc100_1", "--method=tadam")) == [5000, 7500]
    assert drops(experiment("fc100_1", "--method=protonets")) == [10_000, 12_500, 15_000]


def test_a_baseline_brings_its_published_settings():
    cada = experiment("tiered5", "--method=cada_vae")
    assert (cada.learning_rate, cada.batch, cada.latent_size, cada.shots) == (1.5e-4, 50, 64, 5)
    assert experiment("mini5", "--method=revise_fsl").queries == 32


def test_tiered_imagenet_has_its_own_schedule():
    c = experiment("tiered1")
    assert (drops(c), c.drop_rate, c.semantic_penalty) == ([40_000, 50_000, 60_000], 0.9, 0)
    assert experiment("tiered1", "--method=am3_protonets").drop_rate == 0.7


def test_a_plain_flag_wins_wherever_it_stands():
    assert experiment("fc100_1", "--steps=9", "--method", "protonets").steps == 9
    assert parse(["--scale=3", MINI1]).scale == 3


def test_every_flagfile_runs_every_method_in_a_folder_of_its_own():
    names = [path.stem for path in ROOT.glob("experiments/*.flags")]
    names = [name for name in names if name != "pretrained"]  # TADAM cannot take its backbone
    folders = {experiment(n, f"--method={m}").run_dir for n in names for m in PUBLISHED}
    assert len(folders) == len(names) * len(PUBLISHED) >= 40
    assert experiment("mini1", "--seed=3").run_dir == Path("runs/mini1_am3_tadam_seed3")


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["--shot=5"], "Unknown.*shot.*Did you mean: shots"),
        (["--method=protonets", "--drop_rate=0.5"], "does not use --drop_rate"),
        (["--method=maml"], "one of protonets"),
        (["--ways=1"], "--ways cannot be 1; make it at least 2"),
        (["--drop_rate=1"], "below 1"),
        (["--steps=many"], "whole number"),
        (["--learning_rate=nan"], "give a number"),
        (["--widths="], "--widths is empty"),
        (["--run_dir="], "give a path"),
        (["--method_default=tadm:scale=1"], "known method"),
        (["--crop_sizes=32"], "without --pretrain does not use --crop_sizes"),
        (["--backbone=hf://a/b"], "am3_tadam does not use --backbone"),
        (["--method=protonets", "--backbone=hf://a/b", "--widths=8"], "with --backbone does not"),
        (["--pretrain=0.5"], "am3_tadam does not use --pretrain"),
        (["--method=am3_protonets", "--pretrain=.5", "--drop_rate=0"], "with --fast_head does not"),
        (["--method=cada_vae", "--pretrain=0"], "frozen features"),
        (["--method=devise", "--queries=5"], "does not use --queries"),
        (["--fixed_mix=1.5"], "at most 1"),
        (["--fixed_mix=1", "--mix_input=e"], "leaves no h"),
        (["--shots=0"], "--fixed_mix=0"),
        (["--method_default=am3_tadam:pretrain=0.5"], "does not use --pretrain"),
        (["--strides=1,2"], "4 blocks; give as many --strides"),
        (["--crop_sizes=32,48,64"], "fraction between each two"),
        (["--view_sizes="], "--view_sizes is empty"),
        (["steps=3"], "is not a flag"),
        (["--flagfile=nowhere.flags"], "no flagfile"),
    ],
)
def test_a_wrong_flag_is_named(argv, message):
    with refused(message):
        experiment("mini1", *argv)


def test_a_missing_flag_is_named():
    with refused("--data_dir is missing"):
        parse([])


def test_a_flagfile_as_people_write_it(tmp_path):
    lines = ["# mine", MINI1, "", "  --shots 3", "--ways = 4  # few", '--data_dir="my data #2"']
    (tmp_path / "my.flags").write_text("\r\n".join(lines), "utf-8-sig")
    config = parse(["--flagfile", str(tmp_path / "my.flags")])
    assert (config.shots, config.ways, config.data_dir) == (3, 4, Path("my data #2"))


def test_a_flagfile_may_not_include_itself(tmp_path):
    (tmp_path / "loop.flags").write_text(f"--flagfile={tmp_path / 'loop.flags'}")
    with refused("includes itself"):
        parse([f"--flagfile={tmp_path / 'loop.flags'}"])


@pytest.mark.parametrize("method", PUBLISHED)
def test_every_setting_is_either_stored_or_refused(method):
    config = experiment("mini1", f"--method={method}")
    for name, rule in config.rules().items():
        if rule.affects_result and name not in config.recipe():
            value = show(getattr(config, name) if getattr(config, name) is not None else 1)
            with refused(f"does not use --{name}"):
                experiment("mini1", f"--method={method}", f"--{name}={value}")
