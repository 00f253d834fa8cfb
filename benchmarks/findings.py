"""How often a sound model gets a finding that it does not deserve. Run by `make coverage-study`."""

import sys
from functools import partial

import numpy as np
from scipy.special import expit

import calibcli
from calibcli.base.parallel import process_map

# Name: sites, rows in each, and the mean log-odds of the scores.
SITES = {
    "200 sites of 30 rows": (200, 30, -0.8),
    "200 sites of 30 rows, 5% events": (200, 30, -3.4),
    "20 sites of 500 rows": (20, 500, -0.8),
}


def findings_about_sites(
    sites: int, rows: int, centre: float, seed: int
) -> tuple[bool, bool, bool]:
    """Whether there is one about a site, one across the sites, and a problem overall."""
    rng = np.random.default_rng(seed)
    scores = expit(rng.normal(centre, 1.2, sites * rows))
    labels = rng.random(len(scores)) < scores
    result = calibcli.evaluate(labels, scores, by={"site": np.arange(sites).repeat(rows)})
    return (
        any(site.findings for site in result.groups.values()),
        bool(result.summaries[0]["findings"]),
        any(finding.problem for finding in result.findings),
    )


def main(runs: int) -> None:
    print(f"Calibrated scores, {runs:,} files each: the share of files with a finding")
    print(f"{'':34}{'a site':>8}{'across':>8}{'either':>8}{'overall':>9}")
    for name, shape in SITES.items():
        found = np.array(list(process_map(partial(findings_about_sites, *shape), range(runs))))
        site, across, overall = found.mean(axis=0)
        either = found[:, :2].any(axis=1).mean()
        print(f"{name:34}{site:8.1%}{across:8.1%}{either:8.1%}{overall:9.1%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
