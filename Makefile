PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-spark bench coverage-study study samples clean

demo: $(VENV)/.installed
	$(BIN)/calibcli report sample_data/svm.csv
	$(BIN)/calibcli compare sample_data/logistic.csv sample_data/svm.csv --require 'auc_diff >= -0.01' --unsure pass
	$(BIN)/calibcli monitor sample_data/flights.csv --time date:day --reference-until 2013-05-15 --by origin
	$(BIN)/calibcli report sample_data/gbsg.csv --follow-up days --horizon 1825 --time-unit days

test: $(VENV)/.group-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q --numprocesses auto --dist worksteal

test-spark: $(VENV)/.group-spark
	$(BIN)/pytest -q tests/spark/test_spark.py

bench: $(VENV)/.group-bench
	$(BIN)/python -m benchmarks.speed $(ARGS)

coverage-study: $(VENV)/.group-samples
	$(BIN)/python -m benchmarks.intervals
	$(BIN)/python -m benchmarks.designs
	$(BIN)/python -m benchmarks.rates
	$(BIN)/python -m benchmarks.decisions
	$(BIN)/python -m benchmarks.groups
	$(BIN)/python -m benchmarks.gates
	$(BIN)/python -m benchmarks.findings
	$(BIN)/python -m benchmarks.scan
	$(BIN)/python -m benchmarks.classes
	$(BIN)/python -m benchmarks.clinical
	$(BIN)/python -m benchmarks.small_samples
	$(BIN)/python -m benchmarks.monitor
	$(BIN)/python -m benchmarks.rounding

study: $(VENV)/.group-study
	$(BIN)/python docs/study/make_study.py
	$(BIN)/calibcli report sample_data/gbsg.csv --follow-up days --horizon 1825 --time-unit days --plot docs/report.svg

samples: $(VENV)/.group-samples
	$(BIN)/python sample_data/make_samples.py
	$(BIN)/python sample_data/make_flights.py
	$(BIN)/python sample_data/make_digits.py
	Rscript sample_data/make_gbsg.R

clean:
	rm -rf $(VENV) benchmarks/data

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.group-%: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
