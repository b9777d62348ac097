PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test suite lint oldest variants bench

run: .venv/run
	$(BIN)/vertex-test scaled-add

test: lint suite

suite: .venv/test
	$(BIN)/pytest -n auto --dist worksteal --vertex-shard 1/32 -m "not long" -rsfE

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Some of the plugin's tests again, on the oldest version of each dependency that pyproject.toml allows.
oldest: .venv/oldest/installed
	.venv/oldest/bin/pytest -p no:cacheprovider tests/test_plugin.py -k "selection or family_in_ones or xfail"

# Every built-in variant's whole matrix, and the long tests. `test` runs one variant in 32 whole, and all in brief.
variants: .venv/test
	$(BIN)/pytest -n auto --dist worksteal vertex_tests examples
	$(BIN)/pytest -n auto --dist worksteal tests -m long

bench: .venv/run
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/test: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@

.venv/oldest/installed: pyproject.toml | .venv/test
	$(PYTHON) -m venv --without-pip .venv/oldest
	$(BIN)/pip --python .venv/oldest/bin/python install --quiet --editable . \
		$$(sed -n '/^dependencies/,/^]/s/ *"\(.*\)>=\(.*\)",/\1==\2/p' pyproject.toml)
	touch $@
