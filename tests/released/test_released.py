"""What each release answered, every later version must still answer."""

import csv
import io
import json
import re

import pytest

from tests.released import calls

RELEASES = {
    release: json.loads((calls.DATA / f"released/{release}.json").read_text())
    for release in calls.RELEASES
}
# For people, or saying which version ran.
MAY_CHANGE = {"message", "meaning", "calibcli"}
# Under a study design the second release gave rates too few degrees of freedom. These keep their
# name and type, and tests/stats/test_designs.py holds their values.
_RATE = "(sensitivity|specificity|ppv|npv|accuracy|flagged|event_rate)"
_FEW_DF = "(average_precision(_diff)?|cal_slope|log_loss|lift|mcc)"
CORRECTED = re.compile(
    rf"(--(cluster|weight|follow-up) |^34a097c python/(dict|frame)).*"
    rf"(/{_RATE}_(ci_low|ci_high|df)|/degrees_of_freedom/{_RATE})$"
    rf"|(clusters|competing).json .*/({_RATE}_diff_(ci_low|ci_high|p|p_holm|df)"
    rf"|degrees_of_freedom/{_RATE}_diff)$"
    # At a target, the releases let the odds of net benefit vary with the threshold.
    # tests/metrics/test_decisions.py holds the intervals.
    r"|--threshold (top|fpr|sensitivity|ppv)=.*/(net_benefit(_all)?_(se|ci_low|ci_high|df)"
    r"|degrees_of_freedom/net_benefit(_all)?)$"
    # These had under 10 degrees of freedom without clusters.
    # tests/stats/test_few_degrees_of_freedom.py holds such intervals.
    rf"|(--horizon 1825 --by menopause|competing.json) .*/({_FEW_DF}_(ci_low|ci_high|p|p_holm|df)"
    rf"|degrees_of_freedom/{_FEW_DF})$"
)
# A value from sums, or from Newton's method once its steps are under 1e-6, has nine digits on any
# machine. The releases pooled with a minimiser, which finds its argument to 1e-8 at best, and less
# well where the likelihood is flat.
TOLERANCE, IF_POOLED = 1e-9, 1e-6
# The releases said these from 10 rows of a class, or fewer.
NEED_CLEAR_EVIDENCE = {"beats_chance", "no_error_detected"}
PINNED = [
    pytest.param(line, answer, id=f"{release} {line}")
    for release, answers in RELEASES.items()
    for line, answer in answers.items()
    if line != "python"
]


def assert_kept(now, then, where=""):
    """Keys may be added and a null may gain a value; all else stays, with its type."""
    if isinstance(then, dict):
        for key in then.keys() - MAY_CHANGE:
            if key in ("notes", "findings"):
                lost = {n["code"] for n in then[key]} - {n["code"] for n in now[key]}
                is_short = any("where 30 are needed" in n.get("message", "") for n in now[key])
                assert lost <= (NEED_CLEAR_EVIDENCE if is_short else set()), where
            else:
                assert_kept(now[key], then[key], f"{where}/{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for number, pair in enumerate(zip(now, then, strict=True)):
            assert_kept(*pair, f"{where}/{number}")
    elif isinstance(then, str) and "\n" in then:
        assert_columns_kept(now, then, where)
    elif isinstance(then, int | float) and CORRECTED.search(where):
        assert isinstance(now, int | float), where
    elif isinstance(then, float):
        expected = pytest.approx(
            then, rel=IF_POOLED if "/pooled/" in where else TOLERANCE, abs=1e-14
        )
        assert (type(now), now) == (float, expected), where
    elif then is not None:
        assert (type(now), now) == (type(then), then), where


def assert_columns_kept(now, then, where):
    """CSV is read by the names in its header, and the lines of --get, which has none, in order."""
    if "," not in then:
        now, then = (
            [list(map(value, line.split("\t"))) for line in text.splitlines()]
            for text in (now, then)
        )
        assert_kept(now, then, where)
        return
    now, then = (csv.DictReader(io.StringIO(text)) for text in (now, then))
    assert len(set(now.fieldnames)) == len(now.fieldnames), where
    assert set(now.fieldnames) >= set(then.fieldnames), where
    for row_now, row_then in zip(now, then, strict=True):
        for name, cell in row_then.items():
            if name == "error":
                assert bool(row_now[name]) == bool(cell), where
            else:
                assert_kept(value(row_now[name]), value(cell), f"{where}/{name}")


def value(cell):
    try:
        return json.loads(cell or "null")
    except ValueError:
        return cell


@pytest.mark.parametrize(("line", "then"), PINNED)
def test_command_line(line, then):
    now = calls.command_line(line)
    if line == "metrics --json":
        listed = {metric["name"]: metric for metric in now["stdout"]}
        for metric in then["stdout"]:
            same = listed[metric["name"]]
            assert (same.keys() >= metric.keys(), same["better"]) == (True, metric["better"])
            assert {*metric["companions"]} <= {*same["companions"]}
            assert {*metric["commands"]} <= {*same["commands"]}
    else:
        assert_kept(now, then, line)


@pytest.mark.parametrize("release", RELEASES)
def test_python(release):
    assert_kept(calls.python_calls(release), RELEASES[release]["python"], f"{release} python")
