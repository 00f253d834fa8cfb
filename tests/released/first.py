"""What the first release, commit 478d933, was asked."""

import pandas as pd

import calibcli

_MODEL = "reference/gbsg_logistic.csv"
_PAIR = f"reference/gbsg_boosting.csv {_MODEL}"
_SMALL = "input-cases/clean.csv"
_TITANIC = "reference/titanic_weighted.csv"
_EVALUATIONS = [
    f"report {_MODEL} --by menopause",
    f"report {_SMALL} --curve --max-fpr 0.2 --threshold youden --alpha 0.1",
    f"report {_MODEL} --bootstrap 100 --seed 3 --max-fpr 0.3 --threshold 0.4",
    f"report {_TITANIC} --count weight --bootstrap 50",
    f"report {_TITANIC} --weight weight",
    "report reference/wdbc_knn.csv reference/wdbc_naive_bayes.csv input-cases/one-class.csv",
    "report input-cases/logits.csv --scale logit",
    "report input-cases/logits.csv",
    "report input-cases/r-missing-values.csv --drop-missing",
    f"auc {_MODEL} absent.csv input-cases/truncated-file.csv",
    f"auc {_MODEL} --by grade --require 'auc >= 0.7' --unsure pass --min-per-class 10",
    f"auc {_MODEL} --require 'auc >= 0.65' --unsure fail --require-overall 'n > 1'",
    f"hl {_MODEL} --hl-groups 8 --hl-tolerance 0.1",
    f"reliability {_MODEL} --bins 5 --binning quantile",
    f"reliability {_SMALL} --binning isotonic",
    f"confusion {_MODEL} --threshold 0.2 --threshold 0.6",
    f"compare {_PAIR} reference/gbsg_nodes.csv --by menopause",
    f"compare {_PAIR} --bootstrap 100 --max-fpr 0.2",
    f"compare {_PAIR} --unpaired --bootstrap 100",
    f"compare {_PAIR} --config released/gate.toml",
]
COMMAND_LINES = [
    *(f"{line} --json" for line in _EVALUATIONS),
    *(f"{line} --format csv" for line in _EVALUATIONS),
    f"report {_MODEL} --by grade --get auc --get n --get hl_c_p --get brier_ci_low",
    f"compare {_PAIR} --get auc_diff_p --get ece_diff",
    "auc input-cases/one-class.csv --get auc --require 'auc > 0'",
    f"auc {_SMALL} --config released/gate.toml",
    f"auc {_SMALL} --require 'nothing > 1'",
    f"auc {_SMALL} --alpha 2",
    "hl input-cases/logits.csv --get n",
    *(
        f"recalibrate {_SMALL} --method {method} --bins 3 {fit}"
        for method in ("platt", "intercept", "isotonic", "binning")
        for fit in ("--seed 2", "--fit reference/recal_train.csv")
    ),
    "simulate overconfident --rows 5 --repeats 2 --seed 1",
    "metrics --json",
]


def python_calls():
    rows = pd.read_csv(_MODEL)
    labels, scores = rows["label"], rows["score"]
    one = calibcli.evaluate(
        labels.map({0: "well", 1: "ill"}),
        scores * 100,
        by=rows["menopause"],
        count=rows["grade"],
        positive="ill",
        scale="percent",
        drop_missing=True,
        threshold=0.3,
        alpha=0.1,
        max_fpr=0.4,
        curve=False,
        hl_groups=5,
        hl_tolerance=0.01,
        bins=4,
        binning="quantile",
        bootstrap=20,
        seed=1,
    )
    both = calibcli.compare(labels, {"old": scores**2, "new": scores}, weight=rows["grade"])
    return {
        "attribute": one.auc,
        "item": one["brier"],
        "metrics": one.metrics,
        "tables": one.tables,
        "notes": [{"code": note.code} for note in one.notes],
        "groups": {" ".join(key): group.n for key, group in one.groups.items()},
        "frame": one.to_frame().to_csv(),
        "dict": one.to_dict(),
        "baseline": both.baseline,
        "models": {name: model.metrics for name, model in both.models.items()},
        "candidate": both["new"].brier_diff,
        "comparison frame": both.to_frame().to_csv(),
        "comparison dict": both.to_dict(),
    }
