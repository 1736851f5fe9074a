PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench coverage mutate campaign

demo: .venv/base
	$(BIN)/oxyloop demo

# More workers than cores, because the tests of the real service mostly wait.
test: .venv/dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 4 --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	@set -e; for script in benchmarks/[a-z]*.py; do echo "== $$script"; $(BIN)/python -m benchmarks.$$(basename $$script .py); done

# The named situations alone must reach every branch. Tracing the random ones would only be slow.
coverage: .venv/dev
	$(BIN)/pytest -q tests/safety --ignore tests/safety/test_rules_hold.py \
		--cov safety --cov-branch --cov-fail-under 100 --cov-report term-missing:skip-covered

mutate: .venv/dev
	rm -rf mutants
	$(BIN)/mutmut run $(MUTMUT)
	$(BIN)/python -m tests.safety.survivors

campaign: .venv/dev
	$(BIN)/oxyloop simulate --faults $(if $(OXYLOOP_DATA),--nights $(OXYLOOP_DATA)/nights)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[dev]'
	touch $@ .venv/base

.PHONY: wheels
wheels: | $(BIN)/pip
	for python in 3.11 3.13; do $(BIN)/pip download -q -d build/wheels -r deploy/requirements.txt --only-binary :all: \
		--python-version $$python --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 || exit; done
