# Every target sets up .venv first, from nothing but Python and make.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
RUN_OPTIONS = $(if $(OUT),--out "$(OUT)") $(ARGS)

.PHONY: install fit-human fit-optimal cue-search test lint site bench build/typed

install: $(READY)

fit-human cue-search: $(READY)
	$(BIN)/cuebandit $@ $(if $(DATA),"$(DATA)") $(RUN_OPTIONS)

fit-optimal: $(READY)
	$(BIN)/cuebandit $@ $(RUN_OPTIONS)

test: $(READY)
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

# mypy and MkDocs can't follow setuptools' map of folders, so they read the package as installed.
build/typed:
	@rm -rf $@ && mkdir -p $@ && cp -R src/cuebandit $@
	@cp -R datasets models inference reports $@/cuebandit

site: $(READY) build/typed
	$(BIN)/mkdocs build --quiet

lint: $(READY) build/typed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache cuebandit

bench: $(READY)
	$(BIN)/python benchmarks/run.py $(ARGS)

.tools/bin/uv:
	@$(PYTHON) -m venv .tools || { echo "cuebandit needs Python 3.12 or later with its venv" \
		"module (Debian: apt install python3-venv). Name another with PYTHON=/path/to/python."; exit 1; }
	.tools/bin/python -m pip install --quiet uv

$(READY): pyproject.toml uv.lock | .tools/bin/uv
	@python=$$(.tools/bin/uv python find --system '>=3.12' 2>/dev/null || echo 3.12); \
	if .tools/bin/python -c 'import sys; sys.exit(sys.version_info < (3, 12))'; \
		then python=.tools/bin/python; fi; \
	.tools/bin/uv sync --quiet --frozen --all-extras --python "$$python" || { echo "Setting up .venv failed." \
		"It needs Python 3.12 or later (make PYTHON=/path/to/python3.12) and the package index."; exit 1; }
	@touch $@
