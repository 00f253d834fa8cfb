"""Pooling over small centres, and intervals on few censored or unequally weighted rows."""

from functools import partial

import numpy as np
from scipy.special import ndtri

import calibcli
from benchmarks.clinical import FOLLOWED, HORIZON, MEAN, followed
from benchmarks.population import Truth, candidate, cases, covers, print_table
from calibcli.base.parallel import process_map

CENTRES = 18
MODEL = Truth(MEAN)
POOLED = {"auc": MODEL.auc(), "oe_ratio": 1, "cal_intercept": 0, "cal_slope": 1}
MEASURED = POOLED | {"brier": MODEL.brier()}


def like_centres(most_rows, seed):
    """For each metric, whether the centres "differ", and whether the pooled interval covers."""
    rng = np.random.default_rng(seed)
    centres = np.arange(CENTRES).repeat(rng.integers(4, most_rows + 1, CENTRES))
    drawn = cases(rng, len(centres), MEAN)
    result = calibcli.evaluate(drawn.labels, drawn.scores, by=centres, meta=True)
    pooled = result.to_dict()["summaries"][0]["pooled"]
    return [
        (one["heterogeneity_p"] < 0.05, one["ci_low"] <= truth <= one["ci_high"])
        if (one := pooled[name])
        else (np.nan, np.nan)
        for name, truth in POOLED.items()
    ]


def censored(rng):
    drawn, times = followed(rng, 110, lambda _: 0.4)
    return candidate(drawn.models(follow_up=times), MEASURED, HORIZON, FOLLOWED)


def weighted(rng, size, spread):
    weights = rng.lognormal(0, spread, size)
    return candidate(cases(rng, size, MEAN).models(weight=weights), MEASURED)


def one_sample(draw, seed):
    """For each metric, whether it is covered, and its width over that of estimate ± 1.96 SE."""
    result = draw(np.random.default_rng(seed))
    return [(covers(result, name, truth), width(result, name)) for name, truth in MEASURED.items()]


def width(result, name):
    if not (bounds := result.interval(name)):
        return np.nan
    error = result.metrics[f"{name}_se"]
    if name == "oe_ratio":
        bounds, error = np.log(bounds), error / result.metrics[name]
    return (bounds[1] - bounds[0]) / (2 * ndtri(0.975) * error)


def by_name(names, values):
    return {f"`{name}`": value for name, value in zip(names, values, strict=True)}


def main(runs=2000):
    def repeated(one_run):
        return np.array(list(process_map(one_run, range(runs), batch=50)), float)

    rows = {}
    for most in (40, 90):
        differ, covered = np.nanmean(repeated(partial(like_centres, most)), axis=0).T
        rows[f"4 to {most} rows: differ"] = by_name(POOLED, differ)
        rows[f"4 to {most} rows: covered"] = by_name(POOLED, covered)
    print_table(f"{CENTRES} like centres, {runs:,} runs", rows)
    samples = {
        "110 censored rows": censored,
        "300 rows, log weights of SD 1": partial(weighted, size=300, spread=1),
        "1,000 rows, log weights of SD 1.5": partial(weighted, size=1000, spread=1.5),
    }
    rows = {}
    for title, draw in samples.items():
        found = repeated(partial(one_sample, draw))
        rows[f"{title}: covered"] = by_name(MEASURED, found[..., 0].mean(axis=0))
        rows[f"{title}: most extra width"] = by_name(MEASURED, np.nanmax(found[..., 1], axis=0) - 1)
    print_table(f"{runs:,} runs", rows)


if __name__ == "__main__":
    main()
