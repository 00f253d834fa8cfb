"""What is timed against what."""

import os
import shutil
import subprocess
import sys
from typing import NamedTuple

from benchmarks.timing import CALIBCLI, HERE, data

MILLION = 1_000_000
SKLEARN = "pandas + scikit-learn"
SURVEY = ["--cluster", "cluster", "--weight", "weight"]
FOLLOW_UP = ["--follow-up", "time", "--horizon", "5"]
SCANNED = ["--by", "ts:day", "--by", "site", "--by", "carrier", "--by", "distance:q4"]


class Race(NamedTuple):
    """Each of the `peers` must print the `metric` that calibcli gives. The `others` need not."""

    title: str
    ours: list[str]
    metric: str | None = None
    peers: dict[str, list[str]] = {}  # noqa: RUF012
    others: dict[str, list[str]] = {}  # noqa: RUF012
    tolerance: float = 1e-9


def python_peer(name, *paths):
    return [sys.executable, str(HERE / "peers.py"), name, *paths]


def r_peer(title, package, name, *paths):
    probe = ["Rscript", "-e", f"library({package}); library(data.table)"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        print(f"Skipping {title}: R needs {package} and data.table.", file=sys.stderr)
        return {}
    return {title: ["Rscript", str(HERE / "peers.R"), name, *paths]}


def earlier(commit, arguments):
    """calibcli as it was, taken from the history and run on the same libraries."""
    folder = HERE / "data" / commit
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", commit, "calibcli"], cwd=HERE.parent)
        folder.mkdir(parents=True)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
    return ["env", f"PYTHONPATH={folder}", sys.executable, "-P", "-m", "calibcli", *arguments]


def plain_report(path):
    return {"plain `report`": [CALIBCLI, "report", path]}


def auc():
    big = data(10 * MILLION)
    peers = {
        "polars + rapidstats": python_peer("rapidstats", big),
        SKLEARN: python_peer("sklearn", big),
        "polars + polars-ds": python_peer("polars_ds", big),
        **r_peer("data.table + pROC", "pROC", "auc", big),
    }
    others = {"pyarrow, parsing only": python_peer("bare_parse", big)}
    return Race("`auc`, 10 million rows", ["auc", big], "auc", peers, others)


def report():
    # With --json, since the table computes only the metrics that it shows.
    ours = ["report", data(10 * MILLION), "--json"]
    peers = {"polars + rapidstats": python_peer("rapidstats", ours[1])}
    return Race("`report --json`, 10 million rows", ours, "auc", peers)


def where():
    path = data(10 * MILLION, "groups")
    ours = ["auc", path, "--where", "group=" + ",".join(map(str, range(10)))]
    title = "`auc --where`, keeping 1% of 10 million rows"
    return Race(title, ours, others={"`auc` on them all": [CALIBCLI, "auc", path]})


def small():
    path = data(1000)
    peers = {SKLEARN: python_peer("sklearn", path)}
    others = {"importing our libraries only": python_peer("bare_imports")}
    return Race("`auc`, 1,000 rows", ["auc", path], "auc", peers, others)


def batch():
    paths = [data(1000, seed=seed) for seed in range(200)]
    title, peers = (
        "`report --json`, 200 files of 1,000 rows",
        {SKLEARN: python_peer("sklearn", *paths)},
    )
    return Race(title, ["report", *paths, "--json"], "auc", peers)


def compare():
    pair = data(MILLION), data(MILLION, "shuffled")
    peers = r_peer("data.table + pROC", "pROC", "delong", *pair)
    title = "`compare`, 2 files of a million rows"
    others = {"calibcli, that test alone": [CALIBCLI, "compare", *pair, "--get", "auc_diff_p"]}
    return Race(title, ["compare", *pair], "auc_diff_p", peers, others, tolerance=1e-6)


def bootstrap():
    path = data(100_000)
    return Race(
        "`auc --bootstrap 1000`, 100,000 rows",
        ["auc", path, "--bootstrap", "1000"],
        "average_precision_ci_low",
        {"rapidstats bootstrap": python_peer("rapidstats_bootstrap", path)},
        # Two bootstraps agree only within their Monte Carlo error.
        tolerance=2e-3,
    )


def groups():
    title, path = (
        "`report --json --by`, 2,000 groups in a million rows",
        data(MILLION, "small-groups"),
    )
    return Race(title, ["report", path, "--json", "--by", "group"])


def models(command="report"):
    path = data(MILLION, "long")
    title = f"`{command} --model`, 500 models in a million rows"
    others = {f"`{command} --by`": [CALIBCLI, command, path, "--by", "model"]}
    return Race(title, [command, path, "--model", "model"], others=others)


def models_auc():
    return models("auc")


def curve():
    title = "`auc --curve --json`, a million rows"
    return Race(title, ["auc", data(MILLION), "--curve", "--json"])


def recalibrate():
    return Race("`recalibrate`, a million rows", ["recalibrate", data(MILLION)])


def survey():
    path, title = data(MILLION, "survey"), "`report --cluster --weight`, a million rows"
    peers = r_peer("survey's `svyglm`, the slope alone", "survey", "svyglm", path)
    return Race(title, ["report", path, *SURVEY], "cal_slope_se", peers, plain_report(path), 1e-4)


def follow_up():
    path, title = data(100_000, "follow-up"), "`report --follow-up`, 100,000 rows"
    peers = r_peer("riskRegression's `Score`", "riskRegression", "score", path)
    # It takes a row followed exactly to the horizon as censored, which we count as a non-event.
    return Race(title, ["report", path, *FOLLOW_UP], "auc", peers, tolerance=1e-4)


def harrell():
    path, title = data(MILLION, "follow-up"), "Harrell's C with its error, a million rows"
    peers = r_peer("survival's `concordance`", "survival", "concordance", path)
    return Race(
        title, ["auc", path, *FOLLOW_UP, "--get", "harrell_c"], "harrell_c", peers, tolerance=1e-6
    )


def classes():
    path = data(50_000, "many-classes", ending="parquet")
    title, peers = (
        "`report`, 50,000 rows of 1,000 classes",
        {SKLEARN: python_peer("sklearn_classes", path)},
    )
    return Race(title, ["report", path, "--classes", "p_*"], "macro_auc", peers)


def vectors():
    path = data(50_000, "class-vectors", ending="parquet")
    title = "`report`, 50,000 float32 vectors of 1,000 classes"
    peers = {"polars + scikit-learn": python_peer("polars_vectors", path)}
    return Race(title, ["report", path, "--classes", "p"], "macro_auc", peers)


def scan():
    path = data(MILLION, "features")
    others = {**plain_report(path), "pandas + sliceline": python_peer("sliceline", path)}
    return Race("`scan`, a million rows, four columns", ["scan", path, *SCANNED], others=others)


def monitor():
    path, others = data(0, "flights"), {}
    # It pins older libraries than ours, so it needs an environment of its own.
    if python := os.environ.get("NANNYML_PYTHON"):
        others = {
            "NannyML, realised and estimated AUC": [python, *python_peer("nannyml", path)[1:]]
        }
    ours = ["monitor", path, "--time", "date:day", "--reference-until", "2013-04-29"]
    return Race("`monitor`, ten months of flights", ours, others=others)


def long_monitor():
    path = data(10 * MILLION, "year")
    ours = ["monitor", path, "--time", "ts:day", "--reference-until", "2024-02-29", "--by", "site"]
    title = "`monitor`, 10 million rows, a year, ten groups"
    return Race(title, ours, others=plain_report(path))


def monitored_groups():
    path, by = data(MILLION, "year-of-groups"), ["--by", "group"]
    ours = ["monitor", path, "--time", "ts:day", "--reference-until", "2024-02-29", *by]
    title = "`monitor`, a million rows, a year, 200 groups"
    return Race(title, ours, others={"`report --by`": [CALIBCLI, "report", path, *by]})


RACES = {
    race.__name__.replace("_", "-"): race
    for race in (
        auc,
        report,
        where,
        small,
        batch,
        compare,
        bootstrap,
        groups,
        models,
        models_auc,
        curve,
        recalibrate,
        survey,
        follow_up,
        harrell,
        classes,
        vectors,
        scan,
        monitor,
        long_monitor,
        monitored_groups,
    )
}
