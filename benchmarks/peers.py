"""What a user of each peer would write. `python peers.py NAME FILE...` prints the answer."""

import gc
import os
import sys


def sklearn(*paths):
    import pandas as pd
    from sklearn.metrics import roc_auc_score

    for path in paths:
        frame = pd.read_csv(path, usecols=["label", "score"])
        print(roc_auc_score(frame["label"], frame["score"]))


def sklearn_classes(path):
    import pandas as pd
    from sklearn import metrics

    frame = pd.read_parquet(path)
    labels, shares = frame.pop("label"), frame.to_numpy()
    metrics.accuracy_score(labels, shares.argmax(axis=1))
    metrics.log_loss(labels, shares)
    # Class by class, since multi_class="ovr" is ten times slower.
    each = (metrics.roc_auc_score(labels == k, frame[name]) for k, name in enumerate(frame))
    print(sum(each) / frame.shape[1])


def polars_vectors(path):
    import polars as pl
    from sklearn import metrics

    frame = pl.read_parquet(path)
    labels = frame["label"].to_numpy()
    shares = frame["p"].explode().to_numpy().reshape(len(labels), -1)
    metrics.accuracy_score(labels, shares.argmax(axis=1))
    metrics.log_loss(labels, shares)
    each = (metrics.roc_auc_score(labels == k, own) for k, own in enumerate(shares.T))
    print(sum(each) / shares.shape[1])


def _polars(path):
    import polars as pl

    return pl.read_csv(path, columns=["label", "score"])


def rapidstats(path):
    from rapidstats.metrics import roc_auc

    frame = _polars(path)
    print(roc_auc(frame["label"], frame["score"]))


def rapidstats_bootstrap(path):
    from rapidstats import Bootstrap

    frame = _polars(path)
    bootstrap = Bootstrap(iterations=1000, method="percentile", seed=0)
    print(bootstrap.average_precision(frame["label"], frame["score"])[0])


def polars_ds(path):
    from polars_ds import query_roc_auc

    print(_polars(path).select(query_roc_auc("label", "score")).item())


def sliceline(path):
    import numpy as np
    import pandas as pd
    from sliceline.slicefinder import Slicefinder

    frame = pd.read_csv(path)
    frame["distance"] = pd.qcut(frame["distance"], 4, labels=False)
    frame["ts"] = pd.factorize(frame["ts"])[0]
    losses = -np.log(np.where(frame["label"] == 1, frame["score"], 1 - frame["score"]))
    Slicefinder(max_l=2, k=3, verbose=False).fit(
        frame[["ts", "site", "carrier", "distance"]], losses
    )


def nannyml(path):
    os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"
    import nannyml as nml
    import pandas as pd

    frame = pd.read_csv(path, parse_dates=["date"]).sort_values("date")
    frame["called"] = (frame["score"] >= 0.5).astype(int)
    is_reference = frame["date"] <= "2013-04-29"
    names = {
        "y_pred_proba": "score",
        "y_pred": "called",
        "y_true": "label",
        "timestamp_column_name": "date",
    }
    chosen = names | {
        "metrics": ["roc_auc"],
        "chunk_period": "D",
        "problem_type": "classification_binary",
    }
    reference, later = frame[is_reference], frame[~is_reference].reset_index(drop=True)
    nml.PerformanceCalculator(**chosen).fit(reference).calculate(later)
    nml.CBPE(**chosen).fit(reference).estimate(later)


def bare_parse(path):
    from pyarrow import csv

    csv.read_csv(path, convert_options=csv.ConvertOptions(include_columns=["label", "score"]))


def bare_imports():
    gc.disable()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for library in ("click", "msgspec", "numpy", "pyarrow.csv", "rich.console", "rich.table"):
        __import__(library)
    gc.freeze()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
