"""Coverage under strata, imputation and dropout, and planned sizes."""

import numpy as np
from scipy.special import expit, logit, ndtri

import calibcli
from benchmarks.population import (
    SPREAD,
    Drawn,
    Truth,
    candidate,
    cases,
    print_table,
    shares_covered,
)
from calibcli.base.parallel import process_map
from calibcli.inputs.options import ReadOptions

MEAN, HORIZON, SETS = -1.0, {"horizon": 1}, 10
FOLLOWED = ReadOptions(follow_up="t")
OF_RISKS = ("auc", "oe_ratio")
INDICES = ("harrell_c", "harrell_c_diff", "uno_c", "uno_c_diff")


def followed(rng, size, rate):
    """`rate` gives that of dropout, from the risks."""
    drawn = cases(rng, size, MEAN)
    ends, lost = (
        rng.exponential(-1 / np.log1p(-drawn.scores)),
        rng.exponential(1 / rate(drawn.scores), size),
    )
    return drawn._replace(labels=ends <= lost), np.minimum(ends, lost)


def with_dropout(seed, size=600):
    drawn, times = followed(np.random.default_rng(seed), size, lambda _: 0.66)
    return candidate(drawn.models(follow_up=times), INDICES, HORIZON, FOLLOWED)


def with_dropout_by_group(seed):
    def group(risks):
        return np.digitize(risks, [0.15, 0.4])

    drawn, times = followed(
        np.random.default_rng(seed), 1000, lambda risks: 0.1 + 0.6 * group(risks)
    )
    models = drawn.models(follow_up=times, censoring_by=group(drawn.scores))
    return candidate(models, OF_RISKS, HORIZON, FOLLOWED)


def in_strata(seed):
    """From each tenth of the risks, 30 rows if it is low and 90 if it is high."""
    rng = np.random.default_rng(seed)
    strata = np.arange(10).repeat([30] * 5 + [90] * 5)
    risks = expit(MEAN + SPREAD * ndtri((strata + rng.random(600)) / 10))
    drawn = Drawn(rng.random(600) < risks, risks, risks)
    return candidate(drawn.models(stratum=strata, weight=np.where(strata < 5, 3.0, 1.0)), OF_RISKS)


def imputed(seed, size=500):
    """Four in ten risks are lost, and drawn again from those of their class, bootstrapped first."""
    rng = np.random.default_rng(seed)
    drawn, is_lost = cases(rng, size, MEAN), rng.random(size) < 0.4
    sets = np.tile(drawn.scores, (SETS, 1))
    for risks in sets:
        for members in (drawn.labels, ~drawn.labels):
            donors = drawn.scores[members & ~is_lost]
            risks[members & is_lost] = rng.choice(
                rng.choice(donors, len(donors)), (members & is_lost).sum()
            )
    long = Drawn(np.tile(drawn.labels, SETS), sets.ravel(), sets.ravel())
    return candidate(long.models(imputation=np.arange(SETS).repeat(size)), OF_RISKS)


def warns_of_dropout(seed):
    drawn, times = followed(np.random.default_rng(seed), 600, lambda _: 0.66)
    found = calibcli.evaluate(drawn.labels, drawn.scores, follow_up=times, horizon=1).findings
    return any(one.code == "censoring_depends_on_risk" for one in found)


def binormal(rng, size, share, auc):
    labels, variance = rng.random(size) < share, 2 * ndtri(auc) ** 2
    return labels, expit(rng.normal(logit(share) + (labels - 0.5) * variance, variance**0.5))


def planned_widths(share, auc, *, pilot):
    rng = np.random.default_rng(0)
    sizes = (
        calibcli.plan(*binormal(rng, 20_000, share, auc))
        if pilot
        else calibcli.plan(prevalence=share, auc=auc)
    )

    def width(name):
        found = calibcli.evaluate(*binormal(rng, sizes[f"n_for_{name}"], share, auc))
        return found[f"{name}_ci_high"] - found[f"{name}_ci_low"]

    wanted = {"oe_ratio": 0.2, "cal_slope": 0.2, "auc": 0.1}
    return {
        f"`{name}`": np.mean([width(name) for _ in range(100)]) / own
        for name, own in wanted.items()
    }


def main(runs=2000):
    # Harrell's C depends on the dropout, so its truth is that of a huge sample like the others.
    huge = with_dropout(runs, 2_000_000).metrics
    print_table(
        f"{runs:,} runs",
        {"600 rows": shares_covered(with_dropout, {name: huge[name] for name in INDICES}, runs)},
    )
    designs = {
        "Strata": in_strata,
        "Imputation": imputed,
        "`--censoring-by`": with_dropout_by_group,
    }
    truths = {"auc": Truth(MEAN).auc(), "oe_ratio": 1}
    print_table(
        f"{runs:,} runs",
        {title: shares_covered(one, truths, runs) for title, one in designs.items()},
    )
    print(
        "\nWarned of independent dropout: "
        f"{np.mean(list(process_map(warns_of_dropout, range(runs), batch=50))):.1%}"
    )
    plans = [(0.2, 0.75, False), (0.05, 0.85, False), (0.5, 0.65, False), (0.2, 0.75, True)]
    print_table(
        "Width, as a share of that planned",
        {
            f"Prevalence {p}, AUC {a}{', from a pilot' * pilot}": planned_widths(p, a, pilot=pilot)
            for p, a, pilot in plans
        },
    )


if __name__ == "__main__":
    main()
