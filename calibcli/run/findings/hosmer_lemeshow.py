"""What the Hosmer-Lemeshow tests show, as far as their expected counts allow."""

from typing import NamedTuple

import numpy as np

from calibcli.metrics.hosmer_lemeshow import SMALL_EXPECTED
from calibcli.run.findings.case import SLIGHT, Case, p_equals
from calibcli.run.phrasing import value_of
from calibcli.run.results import Finding, Standing
from calibcli.stats.intervals import chi_squared_p


class _Sound(NamedTuple):
    """The test on only those groups that expect enough of both outcomes."""

    p: float
    slight: bool


def examine(case: Case) -> list[Finding]:
    found = [finding for kind in "ch" if (finding := _of_test(case, kind))]
    headline, cause = "There is no Hosmer-Lemeshow test", "it needs independent, equal rows"
    return found or [Finding("cannot_tell", Standing.UNCLEAR, None, headline, cause)]


def scattered_misfit(case: Case) -> list[Finding]:
    """For a misfit that neither level, spread nor any one range of scores shows."""
    p = case.value("hl_c_p_external")
    finding = _of_test(case, "c") if p is not None and p < case.alpha else None
    return [finding] if finding and finding.code == "misfit" else []


def _of_test(case: Case, kind: str) -> Finding | None:
    metric, title = f"hl_{kind}_p_external", f"HL-{kind.upper()}"
    p, fitted = case.value(metric), case.value(f"hl_{kind}_p")
    if p is None:
        return None
    evidence = f"{p_equals(p)} on {value_of(case.result, f'hl_{kind}_df_external')} df"
    differs = fitted is not None and (fitted < case.alpha) != (p < case.alpha)
    if fitted is not None and differs:
        evidence += (
            f". Had the model been fitted to these rows, the G - 2 test ({p_equals(fitted)}) "
            "would decide otherwise"
        )
    if p >= case.alpha:
        evidence += "" if differs else ", which is no proof of a good fit"
        headline = f"{title}, no misfit detected"
        return Finding("no_error_detected", Standing.FINE, metric, headline, evidence)
    sound = _sound(case, kind)
    if sound.p >= case.alpha:
        headline = f"{title} rests on groups that expect too few outcomes to go by"
        return Finding("cannot_tell", Standing.UNCLEAR, metric, headline, evidence)
    headline = f"{title}, {'slight ' if sound.slight else ''}misfit detected"
    standing = Standing.SLIGHT if sound.slight else Standing.PROBLEM
    return Finding("misfit", standing, metric, headline, evidence)


def _sound(case: Case, kind: str) -> _Sound:
    table = case.result.measured.tables[f"hl_{kind}"]
    size, observed, expected, contribution = (
        np.array(table[name], float) for name in ("n", "observed", "expected", "contribution")
    )
    filled = np.minimum(expected, size - expected) >= SMALL_EXPECTED
    if not filled.any():
        return _Sound(1.0, slight=False)
    seen, due = (observed * (size - expected))[filled], (expected * (size - observed))[filled]
    slight = bool(((seen >= SLIGHT[0] * due) & (seen <= SLIGHT[1] * due)).all())
    return _Sound(chi_squared_p(float(contribution[filled].sum()), int(filled.sum())), slight)
