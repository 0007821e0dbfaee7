"""The built package works with no checkout in reach."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.helpers import ROOT, TINY, flags, shell, write_photos, write_vectors

PIP = [sys.executable, "-m", "pip"]
OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
FC100 = ["apple", "bed", "bear", "camel", "baby", "bee"]


def wheel(project):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir=dist", "."], cwd=project, check=True)
    return str(next(project.glob("dist/*.whl")))


def git_url(project):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        subprocess.run([*git, *step], cwd=project, check=True)
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize("form", [wheel, git_url])
def test_an_installed_copy_prepares_trains_and_evaluates(form, tmp_path):
    project, site = tmp_path / "project", tmp_path / "site"
    for name in ("am3_tf", "data_prep"):
        shutil.copytree(ROOT / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.py", "pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, project)
    subprocess.run([*PIP, "install", *OFFLINE, f"--target={site}", form(project)], check=True)
    shutil.rmtree(project)
    assert (site / "am3_tf/default_head/model.npz").is_file()

    def run(module, *argv, **values):
        # -S leaves out the hook of the editable install.
        env = os.environ | {"PYTHONPATH": f"{site}{os.pathsep}{sysconfig.get_path('purelib')}"}
        python = (sys.executable, "-S")
        result = shell(module, *argv, *flags(**values), python=python, cwd=tmp_path, env=env)
        assert result.returncode == 0, result.stderr
        return result.stdout

    photos, words = write_photos(tmp_path / "in", FC100), write_vectors(tmp_path / "w.txt", FC100)
    run("data_prep", dataset="fc100", source=photos, word_vectors=words, output="data")
    task = {"method": "am3_protonets", "ways": 2, "queries": 4}
    run("am3_tf.train", data_dir="data", run_dir="run", **TINY, **task)
    result = json.loads(run("am3_tf.evaluate", "--json", run_dir="run", tasks=5))
    assert (result["dataset"], result["step"]) == ("fc100", 4)
