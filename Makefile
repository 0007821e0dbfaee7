PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test setup lint

demo: .venv/.runtime
	$(BIN)/python -m data_prep --dataset=demo --output=data/demo --overwrite
	$(BIN)/python -m am3_tf.train --flagfile=experiments/demo.flags --method=protonets
	$(BIN)/python -m am3_tf.train --flagfile=experiments/demo.flags
	$(BIN)/python -m am3_tf.evaluate --run_dir=runs/demo_protonets
	$(BIN)/python -m am3_tf.evaluate --run_dir=runs/demo_am3_protonets
	$(BIN)/python -m am3_tf.export --run_dir=runs/demo_am3_protonets --output=exports/demo --overwrite

test: lint
	$(BIN)/pytest -n 2 --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

setup: .venv/.dev

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: setup.py constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.dev: setup.py constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,hub,pretrained,vectors]'
	touch $@ .venv/.runtime
