"""Random small files, many of them degenerate, and random options to run on them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

COMMANDS = ("report", "compare", "confusion", "reliability", "auc", "hl", "scan")
HORIZON = 5
_DEFECTS = {
    "one class": lambda rows, rng: rows.assign(label=0),
    "constant": lambda rows, rng: rows.assign(score=0.3),
    "separated": lambda rows, rng: rows.assign(score=0.2 + 0.6 * rows["label"]),
    "certain": lambda rows, rng: rows.assign(score=rows["score"].round()),
    "ties": lambda rows, rng: rows.assign(score=rows["score"].round(1)),
    "reversed": lambda rows, rng: rows.assign(score=1 - rows["score"]),
    "twins": lambda rows, rng: rows.assign(old=rows["score"]),
    "wild weights": lambda rows, rng: rows.assign(w=10 ** rng.uniform(-6, 6, len(rows))),
    "gaps": lambda rows, rng: rows.assign(score=rows["score"].where(rows["site"] != "c")),
}
_THRESHOLDS = (
    "0.2",
    "0.45",
    "0",
    "1",
    "fpr=10%",
    "sensitivity=0.9",
    "top=5%",
    "top=20",
    "cost=1:4",
    "ppv=0.6",
    "youden",
)
_GROUPS = ("site", "ts:week", "age:q3", "site+age:50")
_RULES = {
    "report": ("auc > 0.6", "sensitivity_ci_low > 0.2", "cal_slope < 1.5"),
    "compare": ("auc_diff > -0.05", "brier_diff_p < 0.5", "n > 5"),
    "confusion": ("ppv > 0.3", "net_benefit > 0"),
    "reliability": ("oe_ratio < 1.3", "ece < 0.1"),
    "auc": ("auc_ci_low > 0.5", "average_precision > 0.3"),
    "hl": ("hl_c_p_external > 0.05",),
    "scan": ("segments_found < 1",),
}


class Draw(NamedTuple):
    rows: pd.DataFrame
    command: str
    # Flags without their dashes. A list repeats its flag, and True is a switch.
    options: dict

    def flags(self):
        for name, given in self.options.items():
            for value in given if isinstance(given, list) else [given]:
                yield from [f"--{name}"] if value is True else [f"--{name}", value]


def draw(seed, sizes=(1, 2, 5, 30, 200, 200, 1000)):
    rng = np.random.default_rng(seed)
    command = COMMANDS[seed % len(COMMANDS)]
    rows = _rows(rng, rng.choice(sizes))
    if rng.random() < 0.4:
        rows = _DEFECTS[rng.choice(list(_DEFECTS))](rows, rng)
    options = _reading(rng, command) | _measuring(rng, command) | _gate(rng, command)
    if command not in ("hl", "scan") and "curve" not in options and rng.random() < 0.12:
        other = rows.assign(score=rows["score"] ** 1.2, imp=2)
        rows, options["imputation"] = pd.concat([rows.assign(imp=1), other]), "imp"
    options |= _deciding(np.random.default_rng([seed, 2]), command, options)
    options |= _publishing(np.random.default_rng([seed, 3]), command, options)
    if options.keys() & {"stratum", "imputation"}:
        options.pop("bootstrap", None)
    return Draw(rows, command, options)


def _rows(rng, size):
    site = rng.choice(list("abc"), size, p=[0.6, 0.3, 0.1])
    truth = rng.normal(rng.choice([-2.5, 0]), 1.3, size)
    label = (rng.random(size) < expit(truth)).astype(int)
    bump = rng.choice([0, 2]) * (np.abs(truth) < 0.4)
    score = expit(truth * rng.choice([0.5, 1, 1, 2]) + rng.choice([0, 1.2]) * (site == "b") + bump)
    chances = rng.dirichlet([1, 1, 1], size)
    kinds = np.array(list("xyz"))[(chances.cumsum(axis=1) < rng.random((size, 1))).sum(axis=1)]
    sharpened = chances ** rng.choice([1, 3])
    sharpened /= sharpened.sum(axis=1, keepdims=True)
    return pd.DataFrame(
        {
            "id": np.arange(size),
            "label": label,
            "score": score,
            "old": expit(logit(score) + rng.normal(0, 1, size)),
            "site": site,
            "age": rng.integers(20, 90, size),
            "ts": np.datetime64("2024-01-01") + rng.integers(30, size=size),
            "w": rng.uniform(0.5, 4, size),
            "k": rng.integers(1, 4, size),
            "unit": rng.integers(max(size // rng.choice([2, 20]), 2), size=size),
            "days": np.where(label, rng.uniform(0, 6, size), rng.exponential(15, size)).round(1),
            "kind": kinds,
            "ok": label,
            "old_ok": np.where(rng.random(size) < 0.2, 1 - label, label),
            **{f"p_{kind}": sharpened[:, at] for at, kind in enumerate("xyz")},
        }
    )


def _some(rng, values, most=2):
    return rng.choice(values, min(rng.integers(1, most + 1), len(values)), replace=False).tolist()


def _reading(rng, command):
    options = {"drop-missing": True}
    for name, column in (("weight", "w"), ("count", "k"), ("cluster", "unit")):
        if rng.random() < 0.25:
            options[name] = column
    if rng.random() < 0.15:
        options["stratum"] = "site"
    if rng.random() < 0.15:
        options["where"] = "age < 80"
    if command != "compare" and rng.random() < 0.15:
        options |= {"label": "kind", "classes": "p_*"}
    else:
        if command == "compare" or rng.random() < 0.2:
            options["score"] = ["old", "score"]
        if rng.random() < 0.25:
            several = "score" in options and command != "compare" and rng.random() < 0.5
            options |= {"follow-up": "days", "horizon": [3, HORIZON] if several else HORIZON}
            options |= {"censoring-by": "age:50"} if rng.random() < 0.3 else {}
    if command == "scan" or rng.random() < 0.5:
        options["by"] = _some(rng, _GROUPS)
    return options


def _measuring(rng, command):
    has = {"report", "compare", "scan"}
    possible = {
        "threshold": (has | {"confusion"}, 0.6, _some(rng, _THRESHOLDS)),
        "max-fpr": (has | {"auc"}, 0.2, 0.2),
        "binning": (has | {"reliability"}, 0.2, str(rng.choice(["quantile", "isotonic"]))),
        "hl-groups": (has | {"hl"}, 0.2, 3),
        "curve": (set(COMMANDS) - {"hl"}, 0.15, True),
        "bootstrap": (COMMANDS, 0.1, 10),
        "alpha": (COMMANDS, 0.2, 0.2),
        "unpaired": ({"compare"}, 0.3, True),
    }
    return {
        name: value
        for name, (commands, chance, value) in possible.items()
        if command in commands and rng.random() < chance
    }


def _deciding(rng, command, given):
    """Options that go only with some of those that are `given`."""
    options, thresholds = {}, given.get("threshold", [])
    if thresholds and "cost=1:4" not in thresholds and rng.random() < 0.4:
        options["cost"] = "2:5"
    if thresholds and "by" in given and rng.random() < 0.3:
        options["group-thresholds"] = True
    if command in ("report", "confusion", "reliability", "auc") and rng.random() < 0.35:
        options |= {"by": ["site"], "against": "a"}
    if not given.keys() & {"classes", "follow-up"} and rng.random() < 0.2:
        options["correct"] = ["old_ok", "ok"] if "score" in given else ["ok"]
    return options


def _publishing(rng, command, given):
    options = {}
    if "by" in given and command in ("report", "compare", "auc") and rng.random() < 0.5:
        options["meta"] = True
    if not given.keys() & {"classes", "correct"} and rng.random() < 0.3:
        options |= {"event-name": "relapse", "case-name": "patients"}
        options |= {"time-unit": "days"} if "follow-up" in given else {}
    return options


def _gate(rng, command):
    if rng.random() < 0.5:
        return {}
    return {
        "require": _some(rng, _RULES[command]),
        "unsure": str(rng.choice(["estimate", "pass", "fail"])),
        "min-per-class": int(rng.choice([0, 5])),
    }
