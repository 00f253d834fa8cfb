"""What the second release, commit 34a097c, was asked.

The folder released/34a097c holds the results and maps that it stored, by the commands in `STORED`.
"""

from pathlib import Path

import pandas as pd

import calibcli

_MODEL = "reference/gbsg_logistic.csv"
_RIVAL = "reference/gbsg_boosting.csv"
_SMALL = "input-cases/clean.csv"
_BOTH = "--score old --score score"
_VISITS = "designs/pbc_visits.csv --cluster patient"
_SURVEY = "designs/nhanes_survey.csv --weight weight --cluster psu"
_CENSORED = "designs/gbsg_follow_up.csv --follow-up days --horizon 1825"
_COMPETING = "designs/mgus_competing.csv --follow-up months --horizon 180 --competing 2"
_CLASSES = "field-cases/classes.csv --classes 'p_*'"
_FLIGHTS = "../../sample_data/flights.csv"
_KEPT = "released/34a097c"
_METHODS = ("platt", "intercept", "isotonic", "binning")

STORED = [
    f"report {_MODEL} --by menopause --threshold fpr=10% --threshold 0.4 -o {_KEPT}/plain.json",
    f"report {_VISITS} --threshold 0.3 -o {_KEPT}/clusters.json",
    f"report {_COMPETING} -o {_KEPT}/competing.json",
    *(f"recalibrate {_MODEL} --method {one} --save {_KEPT}/{one}.json" for one in _METHODS),
    f"recalibrate input-cases/logits.csv --scale logit --save {_KEPT}/logit.json",
]
_EVALUATIONS = [
    f"report {_VISITS} --threshold 0.3 --max-fpr 0.2",
    f"report {_SURVEY} --threshold top=10%",
    f"report {_CENSORED} --by menopause --threshold 0.3 --threshold cost=1:2",
    f"report {_COMPETING} --bootstrap 50 --threshold 0.1",
    f"compare {_VISITS} {_BOTH} --threshold sensitivity=0.9",
    f"compare {_CENSORED} {_BOTH} --require 'auc_diff >= -0.01' --unsure fail",
    f"compare {_RIVAL} {_MODEL} --threshold fpr=10% --threshold 0.4 --max-fpr 0.2",
    f"compare {_RIVAL} {_MODEL} --by grade --meta",
    f"auc {_CLASSES}",
    f"report {_CLASSES} --require 'auc > 0.6'",
    f"confusion {_CLASSES} --threshold 0.3",
    "report field-cases/confidence.csv --predicted predicted --positive churn",
    f"reliability {_SMALL} --curve",
    f"reliability {_MODEL} --by grade --meta",
    f"auc {_FLIGHTS} --by date:month --by distance:q4 --by origin+distance:1000",
    f"scan {_FLIGHTS} --by date:day --by origin --cluster date --require 'segments_found < 1'",
    f"scan {_MODEL} --by grade",
    f"compare {_KEPT}/plain.json {_RIVAL} --labels-file {_MODEL} --by menopause --threshold 0.4",
    f"compare {_KEPT}/clusters.json {_VISITS} --score old --threshold 0.3",
    f"compare {_KEPT}/competing.json {_COMPETING} --score old",
]
COMMAND_LINES = [
    *(f"{line} --json" for line in _EVALUATIONS),
    *(f"{line} --format csv" for line in _EVALUATIONS),
    f"auc {_CLASSES} --get auc --get n",
    f"auc {_CENSORED} --horizon 1000 --get n_censored",
    f"auc {_VISITS} --require 'clusters > 100' --get auc_se",
    f"auc {_MODEL} --meta",
    *(f"recalibrate {_SMALL} --map {_KEPT}/{method}.json" for method in _METHODS),
    f"recalibrate input-cases/logits.csv --map {_KEPT}/logit.json",
    "metrics --json",
]


def _record(one, *names):
    return {name: getattr(one, name) for name in names}


def _findings(result):
    return [_record(one, "code", "problem", "metric", "message") for one in result.findings]


def python_calls():
    rows = pd.read_csv("designs/gbsg_follow_up.csv")
    labels, scores = rows["label"], rows["score"]
    design = {"follow_up": rows["days"], "horizon": 1825, "cluster": rows["id"]}
    rules = {"require": "auc >= 0.65", "require_overall": "n > 1", "unsure": "pass"}
    one = calibcli.evaluate(
        labels, scores, **design, **rules, by=rows["menopause"], meta=True, min_per_class=5
    )
    kinds = pd.read_csv("field-cases/classes.csv")
    several = calibcli.evaluate(kinds["label"], kinds.iloc[:, 1:], classes=["oak", "elm", "ash"])
    flights = pd.read_csv(_FLIGHTS)
    scan = calibcli.scan(flights["label"], flights["score"], by={"origin": flights["origin"]})
    rival = pd.read_csv(_RIVAL)
    stored = {"old": Path(_KEPT, "plain.json"), "new": rival["score"]}
    against_stored = calibcli.compare(rival["label"], stored, threshold=[0.4])
    fitted = calibcli.fit_map(labels, scores, method="binning", bins=3, **design)
    return {
        "dict": one.to_dict(),
        "frame": one.to_frame().to_csv(),
        "passed": one.passed,
        "checks": [check._asdict() for check in one.checks],
        "summaries": one.summaries,
        "findings": _findings(one),
        "texts": [type(text).__name__ for text in (one.to_text(), one.to_markdown())],
        "classes": {name: own.auc for name, own in several.classes.items()},
        "frame of classes": several.to_frame().to_csv(),
        "segments": [[list(part) for part in found.segment] for found in scan.segments],
        "against a stored result": against_stored["new"].metrics,
        "comparison": {"findings": _findings(against_stored)},
        "fitted": [fitted.method, fitted.scale, fitted.apply([0.2, 0.8]).tolist()],
        "loaded": calibcli.load_map(f"{_KEPT}/isotonic.json").apply([0.2, 0.5]).tolist(),
    }
