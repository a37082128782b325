# Every target builds the virtual environment that it needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
NOW := $(shell date +%Y%m%d-%H%M%S)

TEST_WORKERS ?= 2
# tests/conftest.py makes the groups, and puts the longest first.
PYTEST := $(BIN)/python -m pytest -q -n $(TEST_WORKERS) --dist loadgroup --no-loadscope-reorder

# `make quick` runs these, less any test or file that has one of the slow words in its name:
# those start other processes, draw whole games, train, or gather statistics over many games.
QUICK := tests/envs tests/agents tests/eval/stats tests/test_golden.py tests/test_layout.py
QUICK += tests/eval/test_fresh_instances.py
QUICK += tests/train/runs/test_runs.py::test_ppo_learns_and_sees_losses
SLOW_WORDS := test_kernels or workers or ctrl_c or no_two_processes or render_test or teachers
SLOW_WORDS += or keeps_its_own_copy or beats or improves or plays_legally_under or seldom_wrong

define DEMO
$(BIN)/hiddenranks train $(1)-fast --minutes 2 --workers 2 --out runs/$(1)-demo-$(NOW)
$(BIN)/hiddenranks eval $(1) runs/$(1)-demo-$(NOW) pretrained
endef

.PHONY: demo test quick bytecode test-firefox test-interop test-machines test-gpu soak lint format bench

demo: $(VENV)/.core
	$(call DEMO,republic)
	$(call DEMO,junqi)

test: bytecode
	$(PYTEST)

quick: bytecode
	$(PYTEST) $(QUICK) -k 'not ($(SLOW_WORDS))'

# Where PYTHONDONTWRITEBYTECODE is set, each process of the tests would compile the package again.
bytecode: $(VENV)/.dev
	@$(BIN)/python -m compileall -q src envs agents train eval

# Apart, since later releases of Playwright cannot drive an ordinary Firefox.
FIREFOX ?= firefox
test-firefox: $(VENV)/.dev
	$(BIN)/python -m pip install --quiet --upgrade --target $(VENV)/firefox playwright==1.60.0
	FIREFOX=$(FIREFOX) PYTHONPATH=$(VENV)/firefox $(BIN)/python -m pytest -q tests/play

# Apart, since RLlib and Tianshou hold some packages below the versions in constraints.txt.
test-interop: .venv-interop/.installed
	.venv-interop/bin/python -m pytest -q tests/interop/test_libraries.py

.venv-interop/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-interop
	.venv-interop/bin/python -m pip install --quiet $$(grep '^torch==' constraints.txt) --editable '.[interop]'
	@touch $@

# Apart, since it needs Linux's namespaces, and so root.
test-machines: $(VENV)/.dev
	$(BIN)/python -m pytest -q tests/machines/test_cluster.py tests/machines/test_torchrun.py

# On a real card. `make test` runs the same cases on a pretend one.
DEVICE ?= cuda
test-gpu: $(VENV)/.dev
	DEVICE=$(DEVICE) $(BIN)/python -m pytest -q tests/train/on_device.py
	$(BIN)/python -m benchmarks.devices $(DEVICE)

soak: $(VENV)/.dev
	$(BIN)/python -m benchmarks.soak
	FUZZ_EXAMPLES=2000 $(BIN)/python -m pytest -q tests/test_fuzz.py

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: $(VENV)/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks
	$(BIN)/python -m benchmarks.batched_peers
	$(BIN)/python -m benchmarks.tournaments
	$(BIN)/python -m benchmarks.table
	$(BIN)/python -m benchmarks.search
	$(BIN)/python -m benchmarks.networks
	$(BIN)/python -m benchmarks.workers
	$(BIN)/python -m benchmarks.algorithms
	$(BIN)/python -m benchmarks.text speed

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hiddenranks needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.%: $(VENV)/.core
	$(INSTALL) --editable '.[$*]'
	@touch $@
