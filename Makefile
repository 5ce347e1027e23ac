PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: install test test-bounds lint demo bench

install: .venv/.dev

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# The tests train with Stable-Baselines3, on the torch release named here. gymnax comes without
# its dependencies, as it would hold Gymnasium back, and Craftax would bring a second pygame.
.venv/.dev: .venv/.base
	$(BIN)/python -m pip install --quiet torch==2.13.0 --editable ".[dev]"
	$(BIN)/python -m pip install --quiet --no-deps "gymnax>=1.0" "craftax>=1.5"
	touch $@

test: .venv/.dev
	$(BIN)/python -m pytest --numprocesses auto

# Kernels check no bounds. This compiles them afresh with checks, and trains every learner.
test-bounds: .venv/.dev
	rm -rf .venv/checked-kernels
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=.venv/checked-kernels \
		$(BIN)/python -m pytest --numprocesses auto tests/learning tests/revision

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: .venv/.base
	$(BIN)/planshape compile domains/household/domain.pddl domains/household/problem.pddl \
		--output out/demo/household.json --graph out/demo/subgoals.png
	$(BIN)/planshape run examples/demo.toml --out out/demo --report

bench: .venv/.dev
	for topic in commands learners compile numeric worlds wrapper batched harness; do \
		$(BIN)/python benchmarks/$$topic.py || exit; echo; \
	done
