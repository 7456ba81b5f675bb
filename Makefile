PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: setup reproduce test quick-test bench bench-gpu

setup: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hidec needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --requirement requirements.txt
	.venv/bin/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

reproduce: setup
	.venv/bin/dvc repro

test: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/pytest --numprocesses 2 --dist loadgroup

quick-test: setup
	.venv/bin/pytest --numprocesses 2 --dist loadgroup -m "not slow"

bench: setup
	.venv/bin/python benchmarks/speed/run.py $(CORPUS)

# Without the set-up, for a machine that brings its own torch and Triton.
bench-gpu:
	PYTHONPATH=$(CURDIR)/pipeline$(if $(PYTHONPATH),:$(PYTHONPATH)) $(PYTHON) benchmarks/speed/gpu.py
