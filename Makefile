# Every target does its own set-up, into .venv, with the versions in constraints.txt.

PYTHON ?= python3
BIN := .venv/bin

# The notebooks that `make test` leaves to `make test-all`.
SLOW := 04 05 06 07 08 10 11 12 13 16 17 18 19

SLOW_NOTEBOOKS := $(sort $(wildcard $(SLOW:%=notebooks/%_*.ipynb)))
QUICK_NOTEBOOKS := $(filter-out $(SLOW_NOTEBOOKS),$(sort $(wildcard notebooks/*.ipynb)))
WORKERS := --numprocesses logical --maxprocesses 4 --dist loadscope
PYTEST := $(BIN)/python -m pytest --nbval --nbval-current-env $(WORKERS)

# $(call extras,a b) stands for the package, installed with its extras a and b.
extras = .venv/installed $(1:%=.venv/installed-%)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check \
	--constraint constraints.txt --editable

.PHONY: help setup reproduce figures test test-all test-floors test-site lint lab site bench
.NOTPARALLEL:

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

setup: $(call extras,lab test dask encoder) ## only install

reproduce: $(call extras,encoder) ## run every notebook; write the figures and tables
	$(BIN)/marginbook reproduce

figures: $(call extras) ## remake them from stored results; takes STYLE= COLUMN= PAGE= OUT=
	$(BIN)/marginbook redraw $(if $(STYLE),--style "$(STYLE)") $(if $(OUT),--out "$(OUT)") \
		$(if $(COLUMN),--column $(COLUMN)) $(if $(PAGE),--page $(PAGE))

test: $(call extras,test dask) ## run the tests, and compare the quick notebooks with their outputs
	$(PYTEST) -m "not slow" $(QUICK_NOTEBOOKS) tests lib

test-all: $(call extras,test dask encoder) ## the same for every notebook; also a redraw, and the students' copies
	$(PYTEST) $(SLOW_NOTEBOOKS) $(QUICK_NOTEBOOKS) tests lib

test-floors: ## run the tests with the lowest versions allowed, which needs Python 3.11 or 3.12
	$(PYTHON) -m venv --clear build/floors
	grep -o '"[a-z][^" ]*>=[0-9.]*"' pyproject.toml | sed 's/"//g; s/\[.*\]//; s/>=/==/' \
		> build/floors/lowest.txt
	build/floors/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
		--constraint build/floors/lowest.txt --editable '.[test,dask]'
	NUMBA_CACHE_DIR="$(CURDIR)/build/floors/numba" \
		build/floors/bin/python -m pytest $(WORKERS) -m "not slow"

test-site: site $(call extras,test browser) ## build the site, and read every page in Chromium
	$(BIN)/python -m pytest --numprocesses logical --maxprocesses 4 tests/site

lint: $(call extras,test) ## check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: $(call extras,lab encoder) ## open the notebooks in JupyterLab
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/jupyter lab $(firstword $(QUICK_NOTEBOOKS)) \
		--ServerApp.root_dir=.

site: $(call extras,site) ## build the book as static HTML, in build/site
	rm -rf build/site build/sphinx
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs \
		--doctree-dir build/sphinx . build/site
	@echo "Open build/site/index.html"

bench: $(call extras,bench) ## measure speed against other libraries
	$(BIN)/python tests/benchmark.py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("marginbook needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) '.[$*]'
	@touch $@
