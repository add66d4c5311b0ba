PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-wordpress test-lists quick lint docs lowest benchmarks

run: .venv/.run
	$(BIN)/threadslice harvest
	@echo
	@echo "Next, after '. $(BIN)/activate':"
	@echo "  threadslice status"
	@echo "  threadslice export --format jsonl --out posts.jsonl"
	@echo "  threadslice harvest https://forum.example/ --from 2012-02 --to 2012-05 --db mine.db"

test: lint
	$(BIN)/pytest -n auto

# For use while editing: ruff, and the tests that are not marked slow.
quick: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pytest -n auto -m "not slow"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/mkdocs build

# Regenerates the reference, and builds the manual in build/manual.
docs: .venv/.dev
	$(BIN)/python docs/reference.py
	$(BIN)/mkdocs build

# Runs the tests with each dependency at the lowest version that pyproject.toml allows.
lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	grep -oE '[A-Za-z][A-Za-z0-9._-]*(\[[a-z]+\])?>=[0-9.]+' pyproject.toml \
		| sed -E 's/(\[[a-z]+\])?>=/==/' > .venv-lowest/constraints.txt
	.venv-lowest/bin/python -m pip install --quiet --disable-pip-version-check \
		--constraint .venv-lowest/constraints.txt --editable ".[dev]"
	.venv-lowest/bin/pytest -n auto $(TESTS)

# Needs Debian's wordpress, php-cli, php-mysql, php-xml and mariadb-server.
test-wordpress: .venv/.dev
	$(BIN)/pytest tests/real_servers/wordpress.py

# Needs Debian's public-inbox, libplack-perl, libsearch-xapian-perl, libdbd-sqlite3-perl,
# python3-django-hyperkitty and python3-whoosh.
test-lists: .venv/.dev
	$(BIN)/pytest tests/real_servers/lists.py

benchmarks: .venv/.dev
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@
