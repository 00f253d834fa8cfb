"""Weights, clusters and ids that were filled in, copied or mixed up."""

import numpy as np
import pandas as pd
import pytest

import calibcli
from tests.helpers import run
from tests.run.gating import FLOOR, cases, doubts


@pytest.mark.parametrize(
    ("weight", "one_in", "found"),
    [(99999, 100, {"design_is_a_code"}), (999, 2, set()), (50, 100, set())],
)
@pytest.mark.parametrize("option", ["--weight", "--count"])
def test_a_weight_that_is_a_code(option, weight, one_in, found, save):
    rows = cases()
    path = save(rows.assign(w=(1 + rows["id"] % 3).mask(rows["id"] % one_in == 0, weight)))
    assert doubts("auc", path, option, "w", "--require", "auc > 0.3") == found


@pytest.mark.parametrize(
    ("filled", "unsure", "found"),
    [(400, "pass", {"design_is_a_code"}), (400, "estimate", set()), (40, "pass", set())],
)
def test_a_cluster_that_is_a_code_excuses_nothing(filled, unsure, found, save):
    rows = cases()
    path = save(rows.assign(home=rows["id"].mask(rows["id"] < filled, -1)))
    assert doubts("auc", path, "--cluster", "home", "--unsure", unsure, *FLOOR) == found


@pytest.mark.parametrize("filler", [0, None])
def test_rows_that_an_outer_join_made_up(filler, save):
    rows = cases()
    padding = pd.DataFrame({"id": [filler] * 500, "label": 0, "score": 0.0})
    assert doubts("auc", save(pd.concat([rows, padding])), *FLOOR) == {"score_is_a_code"}
    assert doubts("auc", save(pd.concat([rows, padding.assign(id=7)])), *FLOOR) == set()
    unnamed = cases(500, seed=1).assign(id=filler)
    assert doubts("auc", save(pd.concat([rows, unnamed])), *FLOOR) == set()


@pytest.mark.parametrize(
    ("copied", "found"),
    [("label == 1", {"rows_copied"}), ("id < 800", set()), ("label == 0 and id < 300", set())],
)
def test_copies_of_the_events(copied, found, save):
    rows = cases()
    path = save(pd.concat([rows, rows.query(copied)]))
    assert doubts("auc", path, *FLOOR) == found
    assert doubts("auc", path, *FLOOR, "--cluster", "id") == set()


def test_events_that_recur_with_other_scores_are_no_copies(save):
    rows = cases()
    again = rows.query("label == 1").assign(score=lambda rows: rows["score"] ** 0.9)
    args = "--threshold", 0.4, "--require", "ppv > 0.5"
    assert doubts("confusion", save(pd.concat([rows, again])), *args) == set()


@pytest.mark.parametrize(
    "options",
    ["--cluster label", "--weight Score", "--weight id", "--count id", "--weight n --count n"],
)
def test_a_column_in_two_roles_is_refused(options, save):
    done = run("auc", save(cases().assign(n=2)), *options.split())
    assert (done.exit_code, "needs its own column" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("option", "first", "found"),
    [
        ("--weight", 20240315, {"design_is_a_code"}),
        ("--weight", 500, set()),
        ("--count", 1999, {"design_is_a_code"}),
        ("--count", 2500, set()),
    ],
)
def test_one_row_that_outweighs_the_rest(option, first, found, save):
    path = save(cases().assign(w=[first] + [1] * 1999))
    assert doubts("auc", path, option, "w", "--require", "auc > 0.01") == found


def test_the_scores_as_weights_in_python():
    rows = cases()
    result = calibcli.evaluate(
        rows["label"], rows["score"], weight=rows["score"], require="auc > 0.6"
    )
    assert result.checks[0].doubts == ["design_is_a_code"]


@pytest.mark.parametrize(("shift", "found"), [(1, {"imputations_differ"}), (0, set())])
def test_an_imputed_set_with_the_scores_of_other_rows(shift, found, save):
    sets = [cases().assign(imp=number) for number in range(3)]
    sets[2]["score"] = np.roll(sets[2]["score"], shift) ** 1.1
    assert (
        doubts("auc", save(pd.concat(sets)), "--imputation=imp", "--unsure=pass", *FLOOR) == found
    )


@pytest.mark.parametrize(("unsure", "found"), [("pass", {"counts_unused"}), ("estimate", set())])
def test_counts_that_are_given_as_weights_excuse_nothing(unsure, found, save):
    args = "auc", save(cases().assign(count=3)), "--unsure", unsure, *FLOOR
    assert (doubts(*args, "--weight=count"), doubts(*args, "--count=count")) == (found, set())
