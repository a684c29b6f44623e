PYTHON_VERSION := $(shell cat .python-version)
IS_RIGHT_PYTHON := import sys; sys.exit("%d.%d" % sys.version_info[:2] != "$(PYTHON_VERSION)")
# The first of these that has the right version makes .venv.
PYTHON ?= python$(PYTHON_VERSION) python3 python $$(uv python find $(PYTHON_VERSION) 2>/dev/null)
BIN := .venv/bin
INSTALLED := .venv/installed
# As pipelines/__init__.py sets it, for tests that import XGBoost before that.
export OMP_WAIT_POLICY ?= PASSIVE

.PHONY: install demo test test-slow lint docs bench pins java clean

install: $(INSTALLED)

demo: $(INSTALLED)
	$(BIN)/nightscore demo

test: java lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-slow: java $(INSTALLED)
	$(BIN)/pytest -m slow

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports --no-cache

docs: $(INSTALLED)
	$(BIN)/python docs/task_file.py

# The quick form is BENCH=--quick. One benchmark, at another size: BENCH="scoring --rows 1000000"
bench: java $(INSTALLED)
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python -m benchmarks $(BENCH)

# Rewrites constraints.txt with the latest releases that setup.py allows.
pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version $(PYTHON_VERSION) --all-extras \
		--no-header --no-annotate setup.py --output-file constraints.txt

java:
	@"$${JAVA_HOME:+$$JAVA_HOME/bin/}java" -version 2>&1 | grep -Eq 'version "(2[5-9]|[3-9][0-9])' || { \
	echo "Java 25 or later is needed: install it with 'apt install openjdk-25-jre-headless' \
	or 'brew install openjdk@25', and point JAVA_HOME at it." >&2; exit 1; }

clean:
	rm -rf .venv build dist *.egg-info

$(BIN)/uv: .python-version
	@for python in $(PYTHON); do \
		"$$python" -c '$(IS_RIGHT_PYTHON)' 2>/dev/null && exec "$$python" -m venv --clear .venv; \
	done; \
	echo "Python $(PYTHON_VERSION) is needed, since TensorFlow has no build for a later one. Install it, \
	as with 'uv python install $(PYTHON_VERSION)', or name it: make PYTHON=/path/to/python$(PYTHON_VERSION)" >&2; exit 1
	$(BIN)/pip install --quiet uv

$(INSTALLED): $(BIN)/uv setup.py pyproject.toml constraints.txt
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		--constraint constraints.txt --editable ".[dev]"
	touch $@
