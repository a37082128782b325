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
QUICK += tests/eval/test_fresh_instances.py tests/test_manual.py
QUICK += tests/train/runs/test_runs.py::test_ppo_learns_and_sees_losses
SLOW_WORDS := test_kernels or workers or ctrl_c or no_two_processes or render_test or teachers
SLOW_WORDS += or keeps_its_own_copy or beats or improves or plays_legally_under or seldom_wrong

DEMO := runs/demo-$(NOW)
BENCHMARK := $(BIN)/python -m benchmarks

.PHONY: demo test quick bytecode test-firefox test-interop test-machines test-gpu test-release
.PHONY: soak lint format docs bench results publish dist

demo: $(VENV)/.core
	$(BIN)/hiddenranks train republic-fast --minutes 2 --workers 2 --out $(DEMO)/republic
	$(BIN)/hiddenranks train junqi-fast --minutes 2 --workers 2 --out $(DEMO)/junqi
	$(BIN)/hiddenranks benchmark republic-v1 $(DEMO)/republic pretrained --quick --out $(DEMO)/republic-v1
	$(BIN)/hiddenranks benchmark junqi-v1 $(DEMO)/junqi pretrained --quick --out $(DEMO)/junqi-v1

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
	$(BENCHMARK).devices $(DEVICE)

# Apart, since it makes three environments of its own.
test-release: dist
	$(BIN)/python -m pytest -q tests/release/test_installs.py

soak: $(VENV)/.dev
	$(BENCHMARK).soak
	FUZZ_EXAMPLES=2000 $(BIN)/python -m pytest -q tests/test_fuzz.py

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: $(VENV)/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# The variable turns off a notice of the theme's about a MkDocs that we do not install.
docs: $(VENV)/.docs
	$(BIN)/python -m manual
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

# The tables of docs/performance.md. Leave the machine alone meanwhile.
bench: $(VENV)/.bench $(VENV)/.web
	$(BENCHMARK)
	$(BENCHMARK).batched_peers
	$(BENCHMARK).networks
	$(BENCHMARK).algorithms
	$(BENCHMARK).workers
	$(BENCHMARK).search
	$(BENCHMARK).page
	$(BENCHMARK).text speed
	$(BENCHMARK).tournaments
	$(BENCHMARK).export
	$(BENCHMARK).small_games small

# Those of docs/results.md and docs/validation.md, but for the soak and the prompts' tokens.
results: $(VENV)/.dev
	$(BENCHMARK).baselines
	$(BENCHMARK).recipes
	$(BENCHMARK).shipped
	$(BENCHMARK).lookahead
	$(BENCHMARK).exploiters
	for part in agents study exploiters bridge; do $(BENCHMARK).small_games $$part || exit; done
	$(BENCHMARK).balance
	$(BENCHMARK).text coach
	$(BENCHMARK).calibration
	$(BENCHMARK).aivat
	$(BENCHMARK).judge
	$(BENCHMARK).accidents

publish: $(VENV)/.core
	$(BENCHMARK).publish

dist: $(VENV)/.dev
	$(BIN)/python -m build

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hiddenranks needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.%: $(VENV)/.core
	$(INSTALL) --editable '.[$*]'
	@touch $@
