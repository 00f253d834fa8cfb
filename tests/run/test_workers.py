"""Many groups are spread over processes, which must change nothing."""

import multiprocessing

import numpy as np
import pytest

import calibcli
from calibcli.base import parallel
from calibcli.run import spreading
from tests.helpers import draw, run, write_csv


@pytest.fixture
def spread(monkeypatch):
    """Makes any number of groups worth it. Gives the list of the pools that were started."""
    pools = []
    real = spreading.process_map

    def start():
        monkeypatch.setattr(spreading, "_WORTH_PROCESSES", 0)
        monkeypatch.setattr(parallel, "workers", lambda: 2)
        monkeypatch.setattr(
            spreading, "process_map", lambda *a, **k: pools.append(a) or real(*a, **k)
        )
        return pools

    return start


def test_workers_give_the_same_bytes_as_one_process(spread, tmp_path):
    labels, scores = draw(900)
    columns = {"label": labels, "a": scores, "b": scores**3, "site": np.arange(900) % 12}
    path = write_csv(tmp_path / "sites.csv", **columns)
    line = ["compare", path, "--score", "a", "--score", "b", "--by", "site", "--threshold", "0.3"]
    line += ["--require", "brier_diff < 0.05", "--unsure", "pass", "--meta", "--json"]
    alone = run(*line).stdout
    pools = spread()
    assert run(*line).stdout == alone
    assert len(pools) == 1
    assert multiprocessing.active_children() == []


def test_python_starts_no_process(spread):
    pools = spread()
    result = calibcli.evaluate(*draw(200), by=np.arange(200) % 4)
    assert (len(result.groups), pools) == (4, [])


def test_a_group_in_a_batch_gets_what_it_gets_alone():
    labels, scores = draw(4000)
    sites, options = np.arange(4000) % 40, {"threshold": [0.3, 0.6]}
    models = {"a": scores, "b": scores**3, "c": scores**0.5}
    together = calibcli.compare(labels, models, by={"site": sites}, **options)
    for site in (0, 31, 32, 39):
        own = {name: values[sites == site] for name, values in models.items()}
        alone = calibcli.compare(labels[sites == site], own, **options)
        for name in models:
            group = together[name].groups["site", str(site)]
            assert (group.metrics, group.tables) == (alone[name].metrics, alone[name].tables)


def test_an_error_on_the_whole_starts_no_workers(spread, tmp_path):
    labels, scores = draw(900)
    path = write_csv(tmp_path / "sites.csv", label=labels, score=scores, site=np.arange(900) % 12)
    pools = spread()
    result = run("report", path, "--by", "site", "--threshold", "7")
    assert (result.exit_code, len(pools)) == (3, 0)
    assert "--threshold 7 is outside 0 to 1" in result.stderr
    assert multiprocessing.active_children() == []
