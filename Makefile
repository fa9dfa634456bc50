export CGO_ENABLED := 0
# Property tests draw the same cases every time. Set another seed to explore.
export RAPID_SEED ?= 1

PYTHON ?= python3
VENV := .tools/venv
SKIPS := $(CURDIR)/.tools/skipped

.PHONY: build example test lint bench

# bin/ninja is the link that makes Saggar act as ninja.
build:
	go build -o bin/ ./cmd/saggar
	ln -sf saggar bin/ninja

example: build
	$(PYTHON) examples/cpython/configure.py
	bin/saggar build -C examples/cpython
	cd examples/cpython && $(PYTHON) -c 'import primes; print(primes.count(1000), "primes below 1000")'

$(VENV)/installed: requirements-test.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --no-compile -r requirements-test.txt
	touch $@

test: $(VENV)/installed
	@rm -f $(SKIPS)
	SAGGAR_TEST_SKIPS=$(SKIPS) go test -count=1 -timeout=40m ./...
	@if [ -s $(SKIPS) ]; then echo 'Skipped for want of a tool:'; sort -u $(SKIPS); fi

lint: $(VENV)/installed
	go vet ./...
	golangci-lint run ./...
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .

bench: build $(VENV)/installed
	go run ./bench $(ROWS)
