"""What release 0.3.0, commit 3642539, was asked.

The folder released/3642539 holds the results and maps that it stored, by the commands in `STORED`.
"""

from pathlib import Path

import pandas as pd

import calibcli

_MODEL = "reference/gbsg_logistic.csv"
_RIVAL = "reference/gbsg_boosting.csv"
_SMALL = "input-cases/clean.csv"
_SURVEY = "designs/nhanes_survey.csv --weight weight --cluster psu"
_CENSORED = "designs/gbsg_follow_up.csv --follow-up days --horizon 1825"
_DIGITS = "../../sample_data/digits.csv --classes 'p_*'"
_FLIGHTS = "../../sample_data/flights.csv"
_MONITOR = f"monitor {_FLIGHTS} --time date:day --reference-until 2013-05-15"
_KEPT = "released/3642539"

STORED = [
    f"report {_MODEL} --by menopause --threshold fpr=10% --threshold 0.4 -o {_KEPT}/plain.json",
    f"report {_FLIGHTS} --by distance:q3 --where origin=JFK -o {_KEPT}/bands.json",
    f"report {_CENSORED} --censoring-by score:q3 -o {_KEPT}/censored.json",
    f"report field-cases/classes.csv --classes 'p_*' -o {_KEPT}/classes.json",
    f"recalibrate {_MODEL} --method platt --threshold fpr=10% --save {_KEPT}/platt.json",
    f"recalibrate {_MODEL} --method isotonic --save {_KEPT}/isotonic.json",
    f"recalibrate {_DIGITS} --save {_KEPT}/temperature.json",
]
_EVALUATIONS = [
    f"report {_SURVEY} --threshold 0.1 --name survey",
    f"report {_CENSORED} --censoring-by score:q3 --threshold 0.3",
    f"auc {_CENSORED} --horizon 1000 --score old --score score",
    "auc field-cases/classes.csv --classes 'p_*' --top-k 2",
    f"auc {_FLIGHTS} --model origin --where 'date >= 2013-06-01' --require 'auc > 0.7'",
    f"compare {_FLIGHTS} --model origin --baseline LGA --unpaired --require 'auc_diff > -0.1'",
    f"compare {_RIVAL} {_MODEL} --threshold 0.3 --threshold ppv=0.7 --name old --name new",
    f"compare {_KEPT}/plain.json {_RIVAL} --labels-file {_MODEL} --by menopause --threshold 0.4",
    f"compare {_KEPT}/bands.json {_FLIGHTS} --by distance:q3 --where origin=JFK",
    f"compare {_KEPT}/censored.json {_CENSORED} --censoring-by score:q3",
    f"compare {_KEPT}/classes.json field-cases/classes.csv --classes 'p_*'",
    f"{_MONITOR} --threshold 0.3 --where 'date < 2013-06-12' --require 'alarms < 1'",
    "plan --prevalence 0.2 --auc 0.75",
    f"plan {_MODEL} --width brier=0.02",
]
COMMAND_LINES = [
    *(f"{line} --json" for line in _EVALUATIONS),
    *(f"{line} --format csv" for line in _EVALUATIONS),
    f"{_MONITOR} --by origin --get alarms --get unsettled_periods",
    f"{_MONITOR} --by origin --where 'date < 2013-06-01' --require 'alarms < 1' --get alarms",
    *(f"recalibrate {_SMALL} --map {_KEPT}/{name}.json" for name in ("platt", "isotonic")),
    "metrics --json",
]


def python_calls():
    flights = pd.read_csv(_FLIGHTS)
    watched = calibcli.monitor(
        flights["label"],
        flights["score"],
        time={"date:day": flights["date"]},
        reference_until="2013-05-15",
    )
    rival, digits = pd.read_csv(_RIVAL), pd.read_csv(_DIGITS.split()[0])
    stored = {"old": Path(_KEPT, "plain.json"), "new": rival["score"]}
    against_stored = calibcli.compare(rival["label"], stored, require="auc_diff > -0.1")
    platt, temperature = (
        calibcli.load_map(f"{_KEPT}/{name}.json") for name in ("platt", "temperature")
    )
    return {
        "alarms": [watched.alarms, watched.tables["alarms"]],
        "planned": calibcli.plan(prevalence=0.2, auc=0.75, width={"auc": 0.05}).metrics,
        "against a stored result": against_stored["new"].metrics,
        "checks": [check._asdict() for check in against_stored.checks],
        "flagged": [platt.threshold, platt.flag([0.2, 0.9]).tolist()],
        "tempered": temperature.apply(digits.filter(like="p_")[:2].to_numpy()).tolist(),
    }
