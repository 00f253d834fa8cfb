"""Seeded prediction files for the speed benchmark, made once and kept in benchmarks/data/."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

FOLDER = Path(__file__).parent / "data"
BATCH = 1_000_000


def batches(rows, seed=0, model=0):
    """The same cases for each `model`, scored with noise of its own."""
    cases, noise = np.random.default_rng(seed), np.random.default_rng([seed, model + 1])
    for start in range(0, rows, BATCH):
        size = min(BATCH, rows - start)
        logits = cases.normal(-0.5, 1.5, size)
        labels = (cases.random(size) < 1 / (1 + np.exp(-logits))).astype(np.int8)
        scores = 1 / (1 + np.exp(-logits - noise.normal(0, 0.4, size)))
        yield pa.table({"id": np.arange(start, start + size), "label": labels, "score": scores})


def _changed(table, name, values):
    return table.set_column(table.column_names.index(name), name, values)


def _text(column):
    return column.cast(pa.string())


def _with(table, **columns):
    for name, values in columns.items():
        table = table.append_column(name, pa.array(values))
    return table


def _rng(table):
    return np.random.default_rng(table["id"][0].as_py() + 7)


def _survey(table):
    weights = _rng(table).uniform(0.5, 4, len(table)).round(3)
    return _with(table, cluster=table["id"].to_numpy() // 10, weight=weights)


def _follow_up(table):
    """The score is the risk by time 5, and about a third of the rows are censored before that."""
    rng, risks = _rng(table), table["score"].to_numpy()
    event, lost = rng.exponential(-5 / np.log1p(-risks)), rng.exponential(9, len(table))
    table = _changed(table, "label", pa.array((event <= lost).astype(np.int8)))
    return _with(table, time=np.minimum(event, lost).round(3) + 0.001)


def _features(table):
    """Four columns to scan, with the scores of one site halved from the 60th day on."""
    rng, size = _rng(table), len(table)
    day, site = rng.integers(0, 90, size), rng.integers(0, 5, size)
    scores = table["score"].to_numpy() * np.where((day >= 60) & (site == 2), 0.5, 1)
    return _with(
        _changed(table, "score", pa.array(scores)),
        ts=np.datetime64("2024-01-01") + day,
        site=site,
        carrier=rng.integers(0, 16, size),
        distance=rng.integers(100, 5000, size),
    )


def _a_year(table):
    days = _rng(table).integers(0, 365, len(table))
    return _with(table, ts=np.datetime64("2024-01-01") + days, site=table["id"].to_numpy() % 10)


def _classes(table):
    shares = _rng(table).dirichlet(np.ones(5), len(table))
    labels = (shares.cumsum(axis=1) < _rng(table).random((len(table), 1))).sum(axis=1).clip(0, 4)
    columns = {f"p_{k}": shares[:, k] for k in range(5)}
    return pa.table({"id": table["id"], "label": labels, **columns})


def _thousand_shares(table):
    """The labels, and a row of probabilities for each class."""
    rng = _rng(table)
    labels, logits = rng.integers(1000, size=len(table)), rng.normal(size=(1000, len(table)))
    logits[labels, np.arange(len(table))] += rng.normal(5, 2.5, len(table))
    shares = np.exp(logits, out=logits)
    shares /= shares.sum(axis=0)
    return labels, shares


def _many_classes(table):
    labels, shares = _thousand_shares(table)
    return pa.table({"label": labels, **{f"p_{k}": own for k, own in enumerate(shares)}})


def _class_vectors(table):
    """As a network's output is saved: one vector of single precision on each row."""
    labels, shares = _thousand_shares(table)
    bounds = np.arange(len(labels) + 1) * len(shares)
    vectors = pa.ListArray.from_arrays(bounds, shares.T.astype(np.float32).ravel())
    return pa.table({"label": labels, "p": vectors})


def _long(table):
    """500 models, one after the other, that each score the same cases with noise of their own."""
    rows, cases = np.arange(len(table)), len(table) // 500
    repeated = table.take(rows % cases)
    risks = repeated["score"].to_numpy()
    odds = risks / (1 - risks) * _rng(table).lognormal(0, 0.3, len(table))
    return _with(_changed(repeated, "score", pa.array(odds / (1 + odds))), model=rows // cases)


FORMS = {
    "long": _long,
    "survey": _survey,
    "follow-up": _follow_up,
    "features": _features,
    "many-classes": _many_classes,
    "class-vectors": _class_vectors,
    "year": _a_year,
    "year-of-groups": lambda t: _with(_a_year(t), group=t["id"].to_numpy() % 200),
    "classes": _classes,
    "small-groups": lambda t: _with(t, group=t["id"].to_numpy() // 500),
    "text-ids": lambda t: _changed(t, "id", pc.utf8_lpad(_text(t["id"]), 16, "x")),
    "rounded": lambda t: _changed(t, "score", pc.round(t["score"], 3)),
    "semicolons": lambda t: _changed(t, "score", pc.replace_substring(_text(t["score"]), ".", ",")),
    "groups": lambda t: _with(t, group=t["id"].to_numpy() % 1000),
    "shuffled": lambda t: t.take(np.random.default_rng(1).permutation(len(t))),
}
FORMS["quoted"] = FORMS["text-ids"]


def write(path):
    """The name says what to make: ROWS.FORM.SEED.ENDING."""
    rows, form, seed, *_ = path.name.split(".")
    path.parent.mkdir(exist_ok=True)
    if form == "flights":
        # Real ones, from March to December.
        script = runpy.run_path(str(FOLDER.parent.parent / "sample_data/make_flights.py"))
        script["scored_flights"](2, 12).to_csv(path, index=False)
        return
    change = FORMS.get(form, lambda table: table)
    tables = map(change, batches(int(rows), int(seed), model=int(form == "shuffled")))
    draft = path.with_name("draft")
    if path.suffix == ".parquet":
        parquet.write_table(pa.concat_tables(tables), draft)
    else:
        delimiter = ";" if form == "semicolons" else ","
        style = "needed" if form == "quoted" else "none"
        options = csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=style)
        with pa.output_stream(draft, compression="gzip" if path.suffix == ".gz" else None) as sink:
            for number, table in enumerate(tables):
                if number == 0:
                    sink.write(f"{delimiter.join(table.column_names)}\n".encode())
                csv.write_csv(table, sink, options)
    draft.rename(path)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        write(FOLDER / name)
