"""`table` and `report`."""

import json
import re
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from am3_tf import report, table
from am3_tf.config import flags
from am3_tf.config import train as train_config
from am3_tf.config.table import TableConfig
from am3_tf.reporting import markup
from am3_tf.reporting.comparison import TITLES
from am3_tf.reporting.tables import Table
from tests import helpers
from tests.helpers import ROOT, call, evaluate, refused, snapshot

NAME = '<script>alert("x")</script> & $a_b$'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text.append(data)


def test_a_table_runs_resumes_and_reports(tmp_path):
    data = helpers.write_features(tmp_path / "data", [f"{NAME} {c}" for c in range(35)])
    (tmp_path / "runs.flags").write_text(f"--data_dir={data}\n--steps=5\n--eval_every=0")
    argv = ["--row=protonets", "--row=am3_protonets", "--evaluate=--tasks=8 --queries=20"]
    values = {"experiment": tmp_path / "runs.flags", "output": tmp_path / "runs", "shots": "1,3"}
    call(table, *argv, **values, seeds=1)
    first = snapshot(tmp_path / "runs/protonets_1shot_seed0")
    printed = call(table, *argv, **values, seeds=2)
    assert snapshot(tmp_path / "runs/protonets_1shot_seed0") == first
    assert call(report, str(tmp_path / "runs"), output=tmp_path / "again.html") == printed

    def stored(name):
        files = sorted(tmp_path.glob(f"runs/{name}_1shot_*/results/*.json"))
        return np.array([json.loads(file.read_text())["accuracies"] for file in files])

    am3, gaps = stored("am3_protonets"), (stored("am3_protonets") - stored("protonets")).mean(0)
    over_runs, over_tasks = (
        12.706 * np.ptp(am3.mean(1)) / 2,
        1.96 * am3.mean(0).std(ddof=1) / 8**0.5,
    )
    row = "| AM3-ProtoNets++, fast head | 2 |"
    assert f"{row} {am3.mean():.2f} ± {over_runs:.2f} ({over_tasks:.2f}) |" in printed
    assert f"{row} {gaps.mean():+.2f} ± {1.96 * gaps.std(ddof=1) / 8**0.5:.2f} |" in printed

    page = Page((tmp_path / "again.html").read_text("utf-8"))
    assert sum(text.startswith(NAME) for text in page.text) == 6
    assert "script" not in dict(page.tags)
    links = [a.get("src", a.get("href")) for _, a in page.tags if {"src", "href"} & a.keys()]
    assert all(link.startswith(("data:", "#")) for link in links)
    files = {path.name for path in snapshot(tmp_path / "again_files")}
    assert files == {"tables.md", "tables.tex"} | {
        f"1-{name}.{suffix}" for name in ("accuracy", "lambda") for suffix in ("png", "pdf")
    }
    with refused("--overwrite"):
        call(report, str(tmp_path / "runs"), output=tmp_path / "again.html")
    with refused("not a page that this command made"):
        call(report, str(tmp_path / "runs"), output=tmp_path / "runs.flags", overwrite=True)


def test_a_wrong_row_stops_a_table_before_any_run(features, tmp_path):
    argv = ["--row=protonets", "--row=devise --drop_rate=0", f"--train=--data_dir={features}"]
    with refused("devise does not use --drop_rate"):
        call(table, *argv, experiment=ROOT / "experiments/cub.flags", output=tmp_path / "runs")
    assert not any(tmp_path.iterdir())


def test_a_report_shows_pictures_keeps_settings_apart_and_drops_stale_results(trained, tmp_path):
    run = shutil.copytree(trained("am3_protonets"), tmp_path / "run")
    with refused("No result is kept"):
        call(report, str(run), output=tmp_path / "r.html")
    for seed in (0, 1, 2):
        evaluate(run, save=True, seed=seed, tasks=2)
    (stale,) = (path for path in run.glob("results/*") if '"seed": 2' in path.read_text())
    stale.write_text(re.sub(r'"step": \d+', '"step": 99', stale.read_text()))
    printed = call(report, str(run), output=tmp_path / "r.html")
    assert ("seed=0 | 1 |" in printed, "seed=1 | 1 |" in printed) == (True, True)
    assert "seed=2" not in printed
    assert "Paired" not in printed  # the tasks differ
    assert (tmp_path / "r.html").read_text("utf-8").count("image/jpeg") == 2 * 4 * 3


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("experiments/tables/*.flags")), ids=lambda p: p.stem
)
def test_every_run_of_every_table_has_valid_flags_and_its_own_folder(path, monkeypatch):
    monkeypatch.chdir(ROOT)
    config = flags.parse(TableConfig, [f"--flagfile={path}", "--seeds=1"])
    cached = path.stem.startswith(("cub", "features"))
    runs = [train_config.parse(argv, lambda _: cached) for argv in config.trainings()]
    assert len({run.run_dir for run in runs}) == len(config.row) * len(config.shots)


def test_every_method_has_a_title():
    assert TITLES.keys() == train_config.PUBLISHED.keys()


@given(st.text("a|*_`[]()<>&;\\~$#!", min_size=1))
def test_a_markdown_cell_stays_text(text):
    source = markup.markdown("h", Table("t", "n", ["x", "y"], [[text, "end"]]))
    cells = Page(MarkdownIt("gfm-like", {"linkify": False}).render(source)).text
    assert [cell for cell in cells if cell.strip()][-2:] == [text, "end"]


def test_latex_escapes_its_own_characters():
    escaped = r"50\% \& \textbackslash{}input\{x\_1\} $\pm$ -{}-a"
    assert markup.latex_text(r"50% & \input{x_1} ± --a") == escaped
