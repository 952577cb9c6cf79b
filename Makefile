PYTHON ?= python3
BIN := .venv/bin
EMPTY := .venv/pyvenv.cfg
READY := .venv/.ready
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --no-deps
# All but torch, which is too large to install for every test run.
LOCKED_EXTRAS := aws chinese dev documents fasttext kenlm semantic spark trafilatura tune
# transformers needs an older tokenizers than a plain install gets, so its tests have an environment of their own.
MODELS := .venv/models
MODEL_TESTS := chat_templates devices evaluate import_mappings llama_server loader scorers sequences tokens transformers tutorial_training
MARKERS := not slow and not spark and not browser
BENCH ?= target/bench

.PHONY: setup kenlm demo test test-all test-models lint shards bench docs lock

setup: $(READY)

# It needs a C++ compiler, which nothing else does.
kenlm: $(EMPTY)
	$(INSTALL) $$(grep ^kenlm= requirements.lock)

demo: setup
	$(BIN)/etl build
	$(BIN)/etl show --inline "select id, source, language, text from {{ ref('mixed') }}"

test: setup
	$(BIN)/pytest --numprocesses auto --dist loadgroup --no-loadscope-reorder -m "$(MARKERS)"

test-all:
	$(MAKE) test MARKERS=

test-models: $(MODELS)/.ready
	$(MODELS)/bin/python -m pytest --numprocesses auto --dist loadgroup $(MODEL_TESTS:%=tests/*/test_%.py)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

shards: setup
	$(BIN)/etl build --target ci
	$(BIN)/etl test --target ci

# WORKLOADS="exact gopher" runs only those.
bench: setup $(BENCH)/corpus
	$(BIN)/python -m benchmarks.run peers $(BENCH)/corpus --peers $(BENCH)/peers --only $(WORKLOADS)

$(BENCH)/corpus:
	$(PYTHON) benchmarks/build_corpus.py $@.new --cache $(BENCH)/cache
	mv $@.new $@

docs: setup
	$(BIN)/etl ops --output markdown > docs/reference/operators.md
	$(BIN)/python -m etl.commands.support.reference > docs/reference/commands.md

# Needs uv.
lock:
	echo '# Every dependency, pinned. `make lock` writes this file.' > requirements.lock.new
	echo 'pyspark<4.2' | uv pip compile pyproject.toml --constraints - $(addprefix --extra ,$(LOCKED_EXTRAS)) --universal --python-version 3.11 \
		--no-header --no-annotate >> requirements.lock.new
	mv requirements.lock.new requirements.lock

$(EMPTY):
	$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

$(READY): pyproject.toml requirements.lock | $(EMPTY)
	grep -v ^kenlm= requirements.lock | $(INSTALL) --no-compile --requirement /dev/stdin
	$(INSTALL) --editable .
	@# pip would compile on one core, and the packages' own tests too.
	-$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests?/' cli udfs .venv/lib
	touch $@

# It sees the packages of .venv after its own.
$(MODELS)/.ready: $(READY) tests/requirements-models.txt
	$(BIN)/python -m venv --without-pip $(MODELS)
	$(BIN)/python -c 'import site; print(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")' \
		> $$(echo $(MODELS)/lib/*/site-packages)/shared.pth
	$(MODELS)/bin/python -m pip install --quiet --disable-pip-version-check --requirement tests/requirements-models.txt
	touch $@
