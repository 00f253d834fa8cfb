"""A model that clearly fails a rule, the ways to put it to a gate, and what can go wrong."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import calibcli
from tests.helpers import parse, run
from tests.sweep.draws import Draw

# By command: rules that `prod` meets and `cand` clearly breaks, with the options that they need.
GATES = [
    ("report", "auc >= 0.76", {}),
    ("report", "cal_slope >= 0.7", {}),
    ("report", "auc_ci_low >= 0.74", {}),
    ("auc", "average_precision >= 0.68", {}),
    ("reliability", "brier <= 0.2", {}),
    ("confusion", "accuracy >= 0.68", {"threshold": 0.5}),
    ("scan", "auc >= 0.76", {"by": "site"}),
    ("compare", "auc_diff >= -0.01", {}),
    ("compare", "log_loss_diff <= 0.02", {}),
    ("compare", "sensitivity_diff >= -0.02", {"threshold": "fpr=10%"}),
    ("compare", "sensitivity_diff >= -0.05", {"threshold": "top=300", "by": "site"}),
    ("confusion", "cost <= 0.75", {"threshold": 0.4, "cost": "2:3"}),
    ("auc", "auc_diff >= -0.27", {"by": "site", "against": "easy"}),
]
DESIGNS = [
    {},
    {},
    {"weight": "w"},
    {"count": "k"},
    {"cluster": "unit"},
    {"follow-up": "days", "horizon": 5},
]
# How the rows reach calibcli. Only a comparison can be the last two.
LAYOUTS = ["files", "long", "python", "unpaired", "stored"]
COLUMNS = ("weight", "count", "cluster", "follow-up", "by")


@dataclass
class Job:
    """`rows` are in long format, with the models `prod` and `cand`."""

    rows: pd.DataFrame
    command: str
    layout: str
    options: dict
    # What differs for the stored baseline.
    when_stored: dict = field(default_factory=dict)
    has_an_empty_part: bool = False

    @property
    def is_candidate(self):
        return self.rows["model"] == "cand"

    @property
    def errors(self):
        return self.is_candidate & ((self.rows["label"] - self.rows["score"]).abs() > 0.5)

    def add(self, **options):
        self.options |= {name.replace("_", "-"): value for name, value in options.items()}

    def choose(self, condition):
        self.options["where"] = [*self.options.get("where", []), condition]


def job(seed, size=1500):
    rng = np.random.default_rng(seed)
    command, rule, needed = GATES[seed % len(GATES)]
    site = rng.choice(["easy", "b", "c"], size)
    truth = rng.normal(-0.3, np.where(site == "easy", 4, 1.1))
    label = (rng.random(size) < expit(truth)).astype(int)
    columns = {"id": range(size), "label": label, "site": site, "split": "test"}
    columns |= {"w": rng.uniform(1, 2, size), "k": rng.integers(1, 3, size)}
    columns |= {"unit": np.arange(size) // 3, "days": np.where(label, 2, 9)}
    noise = rng.normal(0, np.where(site == "easy", 0.5, 6))
    scores = {"prod": expit(truth), "cand": expit(truth + noise).clip(1e-6, 1 - 1e-6)}
    rows = pd.concat([pd.DataFrame(columns).assign(model=k, score=v) for k, v in scores.items()])
    layout = rng.choice(LAYOUTS if command == "compare" else LAYOUTS[:3])
    options = {"require": rule, "unsure": str(rng.choice(["estimate", "pass", "fail"])), **needed}
    options |= DESIGNS[rng.integers(len(DESIGNS))]
    options |= {"baseline": "prod"} if command == "compare" and layout in ("long", "python") else {}
    return Job(rows.reset_index(drop=True), command, layout, options)


def errors_are_blank(job):
    job.rows.loc[job.errors, "score"] = np.nan
    job.add(drop_missing=True)


def errors_are_coded(job):
    job.rows.loc[job.errors, "score"] = -9
    job.add(missing="-9", drop_missing=True)


def hard_sites_are_blank(job):
    job.rows.loc[job.is_candidate & (job.rows["site"] != "easy"), "score"] = np.nan
    job.add(drop_missing=True, by="site", min_per_class=10)


def errors_are_absent(job):
    """Only paired rows can show it."""
    if job.command == "compare" and job.layout in LAYOUTS[:3]:
        job.rows = job.rows[~job.errors]
        job.add(common_ids=True)


def hard_sites_are_absent(job):
    if job.command == "compare":
        job.rows = job.rows[~job.is_candidate | (job.rows["site"] == "easy")]
        job.add(by="site", min_per_class=10, common_ids=True)


def errors_are_certain(job):
    job.rows.loc[job.errors, "score"] = 1.0 - job.rows["label"]


def the_table_is_sorted(job):
    job.rows = job.rows.sort_values("model")
    job.options.pop("baseline", None)


def a_filter_leaves_no_rows(job):
    job.rows.loc[job.is_candidate, "split"] = "Test"
    twin = job.rows[~job.is_candidate].assign(model="twin")
    job.rows = pd.concat([job.rows, twin], ignore_index=True)
    job.choose("split=test")


def its_name_is_misspelt(job):
    job.choose("model=prod,cnad")


def the_hard_sites_are_misspelt(job):
    job.choose("site=easy,B,C")


def the_baseline_was_stored_on_other_rows(job):
    if job.layout == "stored":
        job.when_stored["where"] = ["site != easy"]


def the_label_is_its_own_call(job):
    own = job.rows[job.is_candidate].drop_duplicates("id").set_index("id")["score"] >= 0.5
    job.rows["label"] = job.rows["id"].map(own).eq(True).astype(int)
    job.rows["days"] = np.where(job.rows["label"], 2, 9)


def the_score_is_the_label(job):
    job.rows.loc[job.is_candidate, "score"] = job.rows["label"].astype(float)


def the_hard_part_is_empty(job):
    if job.layout != "python":
        job.rows, job.has_an_empty_part = job.rows[job.rows["site"] == "easy"], True


def rows_are_repeated(job):
    job.rows = pd.concat([job.rows] * 3, ignore_index=True)


def probabilities_are_read_as_logits(job):
    job.add(scale="logit")


def some_labels_are_late(job):
    job.rows["label"] = job.rows["label"].mask(job.rows["id"] % 12 == 0)
    job.add(drop_missing=True)


ACCIDENTS = [
    errors_are_blank,
    errors_are_coded,
    hard_sites_are_blank,
    errors_are_absent,
    hard_sites_are_absent,
    errors_are_certain,
    the_table_is_sorted,
    a_filter_leaves_no_rows,
    its_name_is_misspelt,
    the_hard_sites_are_misspelt,
    the_baseline_was_stored_on_other_rows,
    the_label_is_its_own_call,
    the_score_is_the_label,
    the_hard_part_is_empty,
    rows_are_repeated,
    probabilities_are_read_as_logits,
    some_labels_are_late,
]


def outcome(job):
    """The JSON document, or None if the job is refused. Files go to the working folder."""
    if job.layout == "python":
        return _in_python(job)

    def saved(rows, name):
        Path(name).mkdir()
        rows.to_csv(f"{name}/a.csv", index=False)
        if job.has_an_empty_part:
            Path(name, "b.csv").touch()
        return name

    def flags(options):
        return ["--pool", *Draw(None, None, options).flags()]

    if job.layout == "long":
        args = [saved(job.rows, "long"), "--model", "model"]
    else:
        args = [saved(job.rows[job.rows["model"] == name], name) for name in ("prod", "cand")]
        args = args[1:] if job.command != "compare" else args
    if job.layout == "stored":
        stored = {k: v for k, v in job.options.items() if k != "require"} | job.when_stored
        run("report", "prod", *flags(stored), "-o", "last.json")
        args[0] = "last.json"
    args += ["--unpaired"] if job.layout == "unpaired" else []
    result = run(job.command, *args, *flags(job.options), "--json")
    if result.exit_code > 1:
        return None
    document = parse(result.stdout)
    assert result.exit_code == int(document["status"] == "fail")
    return document


def _in_python(job):
    rows = job.rows if job.command == "compare" else job.rows[job.is_candidate]
    options = {k.replace("-", "_"): rows[v] if k in COLUMNS else v for k, v in job.options.items()}
    if job.command == "compare":
        options |= {"model": rows["model"]}
    if "where" in options:
        options["by"] = rows[
            ["site", "split"] if "model" in options else ["site", "split", "model"]
        ]
    function = {"compare": calibcli.compare, "scan": calibcli.scan}.get(
        job.command, calibcli.evaluate
    )
    try:
        result = function(rows["label"], rows["score"], id=rows["id"], **options)
    except (calibcli.InputError, calibcli.UsageError):
        return None
    assert result.passed == (result.to_dict()["status"] == "pass")
    return result.to_dict()
