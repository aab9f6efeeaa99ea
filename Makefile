PYTHON ?= python$(shell cat .python-version)
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

export PATH := $(CURDIR)/$(BIN):$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true
export DVC_NO_ANALYTICS := 1
ifdef PIP_FIND_LINKS
export UV_FIND_LINKS ?= $(PIP_FIND_LINKS)
endif

.PHONY: run test lint docs install data benchmark

run: $(INSTALLED)
	$(BIN)/survtrack run quickstart

test: lint docs
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Any warning fails it, a broken link included.
docs: $(INSTALLED)
	$(BIN)/sphinx-build --quiet --fail-on-warning docs build/manual

install: $(INSTALLED)

# `dvc commit` fails, with no input to confirm it, if the files differ from those that data.dvc records.
data: $(INSTALLED)
	$(BIN)/survtrack data --out data
	$(BIN)/dvc commit data.dvc </dev/null

benchmark: $(INSTALLED)
	$(BIN)/python -m benchmarks

# The .pth line also turns telemetry off for `mlflow` and `dvc` when they are run by hand from this environment.
$(INSTALLED): pyproject.toml constraints.txt .python-version
	cmp -s .python-version $@ || $(PYTHON) -m venv --clear $(VENV)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt -e '.[dev]'
	echo "import os; os.environ.setdefault('MLFLOW_DISABLE_TELEMETRY', 'true'); os.environ.setdefault('DVC_NO_ANALYTICS', '1')" \
		> "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/no_telemetry.pth"
	cp .python-version $@
