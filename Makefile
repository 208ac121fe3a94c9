# Needs only Python 3.14, since TensorFlow has no build for 3.15. Every target installs what it needs into .venv.
PYTHON ?= $(shell command -v python3.14 || echo python3)
CONFIG ?= configs/default.yaml
BIN := .venv/bin
PINS := pyproject.toml constraints.txt
SUPPORTED := -c 'import sys; sys.exit(sys.version_info[:2] != (3, 14))' 2>/dev/null
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --quiet --constraint constraints.txt --editable

.PHONY: sweep test tensorboard tutorials bench format clean graphviz

# make sweep CONFIG=my.yaml ARGS="--workers 1"
sweep: .venv/installed graphviz
	@$(BIN)/sweeplab run "$(CONFIG)" $(ARGS)

test: .venv/installed-test graphviz
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q runner
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

tensorboard: .venv/installed
	$(BIN)/tensorboard --logdir logs $(ARGS)

tutorials: .venv/installed graphviz
	@for config in configs/tutorials/*.yaml; do $(BIN)/sweeplab run "$$config" $(ARGS) || exit; done

# make bench ARGS=--short
bench: .venv/installed-bench graphviz
	@$(BIN)/python benchmarks/speed.py $(ARGS)

format: .venv/installed-test
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# Caches and build products only: experiments/, logs/ and .venv stay.
clean:
	rm -rf build dist .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache
	find benchmarks configs runner tests -name __pycache__ -prune -exec rm -r {} +

# Without Graphviz a sweep still finishes, and says how to get its pictures.
graphviz:
	@command -v dot >/dev/null || sh .ci/install graphviz || true

# A .venv whose Python is gone or not supported is made anew.
.venv/installed: $(PINS)
	@$(BIN)/python $(SUPPORTED) || { \
		$(PYTHON) $(SUPPORTED) || { \
			echo "sweeplab needs Python 3.14, the latest that TensorFlow runs on. $(PYTHON) is $$($(PYTHON) --version 2>/dev/null || echo missing)."; \
			echo "Install it, and if it is not on your PATH, name it: make PYTHON=/path/to/python3.14"; exit 1; } >&2; \
		$(PYTHON) -m venv --clear .venv; }
	@test -x $(BIN)/pip || $(BIN)/python -m ensurepip --default-pip >/dev/null
	@echo "Installing sweeplab into .venv. The first time takes a few minutes."
	@$(INSTALL) ".[onnx]"
	@$(BIN)/python -m compileall -q runner # as pip does for every package but an editable one
	@touch $@

.venv/installed-%: .venv/installed
	@echo "Installing what 'make $*' needs."
	@$(INSTALL) ".[$*]"
	@touch $@
