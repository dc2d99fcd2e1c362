IS_SUPPORTED := -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null
# python3.14, or else a newer one. Each is run, since a version manager's shim can exist without its interpreter.
PYTHON ?= $(shell for name in python3.14 python3.15 python3; do $$name $(IS_SUPPORTED) && break; done; echo $$name)
CORES ?= 8
VENV ?= .venv
BIN := $(VENV)/bin
CONDA ?= micromamba
SERVERS := $(abspath $(VENV))/servers
BENCH_TOOLS := $(abspath $(VENV))/bench-tools
CONDA_CREATE = $(if $(shell command -v $(CONDA)),$(CONDA),$(error $(CONDA) is not on PATH; install it, or name another: make CONDA=conda)) \
	create --yes --quiet --override-channels --channel conda-forge --prefix

.PHONY: run test test-integration test-teacher test-cluster lint docs bench

run: $(VENV)/.has-run
	$(BIN)/snakemake --cores $(CORES) --workflow-profile profiles/default/config.yaml

test: $(VENV)/.has-test
	$(BIN)/pytest --numprocesses auto --dist loadgroup

# Starts real servers on loopback: SeaweedFS for S3, and PostgreSQL. Tests the report in Firefox.
test-integration: $(VENV)/.has-integration $(SERVERS)/.installed
	PATH="$(abspath $(BIN)):$(SERVERS)/bin:$$PATH" $(BIN)/pytest -m integration tests/integration tests/report

$(SERVERS)/.installed: | $(BIN)/python
	$(CONDA_CREATE) $(SERVERS) seaweedfs postgresql pgvector firefox geckodriver
	touch $@

# Downloads the default teachers, about 600 MB.
test-teacher: $(VENV)/.has-test
	$(BIN)/pytest -m real_teacher tests/models/distilled

test-cluster: $(VENV)/.has-slurm
	PATH="$(abspath $(BIN)):$$PATH" PYTHONPATH="$(CURDIR)" tests/cluster/run.sh

lint: $(VENV)/.has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/lint-imports

# DATA and ONLY are optional; `python -m bench --help` describes them.
bench: $(VENV)/.has-bench $(BENCH_TOOLS)/bin/lmplz
	PATH="$(abspath $(BIN)):$$PATH:$(BENCH_TOOLS)/bin" $(BIN)/python -m bench \
		$(or $(TEXT),$(error name an English text, as in make bench TEXT=english.txt.xz)) \
		$(if $(DATA),--data $(DATA)) $(if $(ONLY),--only $(ONLY))

# KenLM links to Boost.System, which Boost 1.89 removed.
$(BENCH_TOOLS)/bin/lmplz: | $(VENV)/.has-bench
	$(CONDA_CREATE) $(BENCH_TOOLS) seaweedfs cmake "libboost-devel<1.89"
	$(BIN)/python -m bench.install_kenlm --lmplz $(BENCH_TOOLS)

# The config reference and its JSON Schema are written from the settings classes.
docs: $(VENV)/.has-run
	$(BIN)/python -m lexmill.model_resolution.config_reference docs

# Each name but `run` is an extra in pyproject.toml.
$(VENV)/.has-%: pyproject.toml constraints.txt | $(BIN)/python
	@$(BIN)/python $(IS_SUPPORTED) || { echo "$(VENV) has a Python older than 3.14; delete it and run make again" >&2; exit 1; }
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".$(if $(filter run,$*),,[$*])"
	$(BIN)/lexmill setup
	$(if $(filter bench integration,$*),$(BIN)/python -m bench.install_kenlm)
	touch $@

$(BIN)/python:
	@$(PYTHON) $(IS_SUPPORTED) || { echo "lexmill needs Python 3.14 or later; name one: make PYTHON=/path/to/python3.14" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
