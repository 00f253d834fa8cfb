"""Exit 0 can be believed, whatever has gone wrong with the data or the options."""

from dataclasses import replace

import numpy as np
import pytest

from calibcli.base.doubts import DOUBTS
from calibcli.metrics.catalog import OWNER
from tests.helpers import parse, run
from tests.sweep.accidents import ACCIDENTS, GATES, job, outcome
from tests.sweep.draws import draw
from tests.sweep.test_every_output import SEEDS

# By code: whether it rests on an interval, and not on the values alone.
REASSURING = {
    "beats_chance": True,
    "beats_no_model": True,
    "no_error_detected": True,
    "better_than_baseline": True,
    "no_weak_segment": False,
    "at_threshold": False,
    "whole_model": False,
}


def doubts_on(name, result, document, *, on_interval):
    """From the notes of the result, of its file and of its baseline."""
    metric, accepted = OWNER[name], document["settings"]["accept"]
    codes = {
        note["code"]
        for one in document["results"]
        if one["model"] in (result["model"], result["baseline"])
        and one.get("class") == result.get("class")
        and (one["by"], one["group"]) in ((None, None), (result["by"], result["group"]))
        for note in one["notes"]
    }
    return {
        code
        for code in codes & DOUBTS.keys() - set(accepted)
        if on_interval or DOUBTS[code].on == "values"
        if not DOUBTS[code].only
        or {metric.topic, metric.family, metric.difference_of and "differences"}
        & set(DOUBTS[code].only)
    }


def assert_nothing_reassures_beside_a_doubt(document):
    keys = ("model", "class", "by", "group")
    results = {tuple(map(one.get, keys)): one for one in document["results"]}
    for check in (one for one in document["checks"] if one["outcome"] == "pass"):
        name, result = check["metric"], results[tuple(map(check.get, keys))]
        is_evidence = document["settings"]["unsure"] == "fail" and OWNER[name].kind != "count"
        on_interval = is_evidence or name.endswith(("_ci_low", "_ci_high", "_se", "_p"))
        assert doubts_on(name, result, document, on_interval=on_interval) == set(), check
    for result in document["results"]:
        for finding in result["findings"]:
            code, message = finding["code"], finding["message"]
            if code in REASSURING or message.startswith("The average"):
                name, on_interval = finding["metric"], REASSURING.get(code, True)
                assert doubts_on(name, result, document, on_interval=on_interval) == set(), message


@pytest.mark.parametrize("seed", range(len(GATES)))
def test_without_accidents_the_sound_model_passes_and_the_other_fails(seed, tmp_path, monkeypatch):
    broken = job(seed)
    rows = broken.rows.copy()
    rows.loc[broken.is_candidate, "score"] = rows["score"][~broken.is_candidate].to_numpy() * 0.999
    sound = replace(broken, rows=rows, options=broken.options | {"unsure": "estimate"})
    for one, status in ((broken, "fail"), (sound, "pass")):
        (tmp_path / status).mkdir()
        monkeypatch.chdir(tmp_path / status)
        assert outcome(one)["status"] == status


@pytest.mark.parametrize("seed", range(2 * len(SEEDS)))
def test_a_broken_model_never_passes(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    broken, rng = job(seed), np.random.default_rng([seed, 1])
    # The first goes by the seed, so that every accident meets every gate.
    ACCIDENTS[seed % len(ACCIDENTS)](broken)
    if rng.random() < 0.6:
        rng.choice(ACCIDENTS)(broken)
    if document := outcome(broken):
        assert document["status"] != "pass"
        assert_nothing_reassures_beside_a_doubt(document)


@pytest.mark.parametrize("seed", [seed + 20_000 for seed in SEEDS])
def test_no_pass_or_reassurance_stands_beside_a_doubt(seed, tmp_path):
    drawn, rng = draw(seed, sizes=(30, 200, 1000)), np.random.default_rng(seed)
    rows, more = drawn.rows, []
    if rng.random() < 0.3:
        rows = rows.assign(id=rows["id"] // 2)
    if rng.random() < 0.3:
        column = rng.choice(["old", "score", "p_x"])
        rows = rows.assign(**{column: rows[column].mask(rng.random(len(rows)) < 0.05)})
    for option in (["--where", "site=a,b,x"], ["--scale", "logit"], ["--accept", "scores_missing"]):
        more += option if rng.random() < 0.15 else []
    rows.to_csv(tmp_path / "rows.csv", index=False)
    result = run(drawn.command, tmp_path / "rows.csv", *drawn.flags(), *more, "--json")
    assert_nothing_reassures_beside_a_doubt(parse(result.stdout))
