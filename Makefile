PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# As pipelines/__init__.py sets it, for tests that import XGBoost before that.
export OMP_WAIT_POLICY ?= PASSIVE

.PHONY: install demo test test-slow lint docs bench pins java clean

install: $(INSTALLED)

demo: java $(INSTALLED)
	$(BIN)/nightscore demo

test: java lint
	$(BIN)/pytest

test-slow: java $(INSTALLED)
	$(BIN)/pytest -m slow

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

docs: $(INSTALLED)
	$(BIN)/python docs/task_file.py

# The quick form is BENCH=--quick. One benchmark, at another size: BENCH="scoring --rows 1000000"
bench: java $(INSTALLED)
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python -m benchmarks $(BENCH)

# Rewrites constraints.txt after a change to setup.py, keeping the pins that still fit.
pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate setup.py --output-file constraints.txt

java:
	@"$${JAVA_HOME:+$$JAVA_HOME/bin/}java" -version >/dev/null 2>&1 || { echo "Java 17 or later is needed: \
	install it with 'apt install openjdk-17-jre-headless' or 'brew install openjdk@17'." >&2; exit 1; }

clean:
	rm -rf .venv build dist *.egg-info

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

$(INSTALLED): $(BIN)/uv setup.py pyproject.toml constraints.txt
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		--constraint constraints.txt --editable ".[dev]"
	touch $@
