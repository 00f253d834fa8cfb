"""What the Hosmer-Lemeshow tests show, as far as their expected counts allow."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from calibcli.metrics.hosmer_lemeshow import SMALL_EXPECTED
from calibcli.run.findings.inquiry import SLIGHT, Inquiry, p_equals
from calibcli.run.results import Finding, Standing
from calibcli.stats.intervals import chi_squared_p


class _Sound(NamedTuple):
    """The test on only those groups that expect enough of both outcomes."""

    groups: int
    p: float
    slight: bool


def could_test(inquiry: Inquiry) -> bool:
    return inquiry.value("hl_c_p_external") is not None and _sound(inquiry, "c").groups > 0


def examine(inquiry: Inquiry) -> list[Finding]:
    found = [finding for kind in "ch" if (finding := _of_test(inquiry, kind))]
    claim, cause = "There is no Hosmer-Lemeshow test", "it needs independent, equal rows"
    return found or [Finding("cannot_tell", Standing.UNCLEAR, None, claim, cause)]


def scattered_misfit(inquiry: Inquiry) -> list[Finding]:
    """Reports a misfit that neither level, spread nor any one range of scores shows."""
    p = inquiry.value("hl_c_p_external")
    finding = _of_test(inquiry, "c") if p is not None and p < inquiry.alpha else None
    if finding is None or finding.code != "misfit":
        return []
    claim = f"The Hosmer-Lemeshow test finds {'some' if finding.problem else 'slight'} misfit"
    evidence = f"{p_equals(p or 0.0)}, with no clear error in level, spread or any one range"
    return [replace(finding, claim=claim, evidence=evidence)]


def caveat(inquiry: Inquiry) -> str:
    """Ends a verdict that finds no error, where the table has a p-value that seems to."""
    p = inquiry.value("hl_c_p_external")
    if p is None or p >= inquiry.job.settings.alpha:
        return ""
    is_chance = p >= inquiry.alpha
    why = (
        "is within chance for so many classes"
        if is_chance
        else "rests on groups that expect too few outcomes"
    )
    return f". The Hosmer-Lemeshow test ({p_equals(p)}) {why}"


def _of_test(inquiry: Inquiry, kind: str) -> Finding | None:
    metric, title = f"hl_{kind}_p_external", f"HL-{kind.upper()}"
    p, fitted = inquiry.value(metric), inquiry.value(f"hl_{kind}_p")
    if p is None:
        return None
    evidence = f"{p_equals(p)} on {inquiry.value(f'hl_{kind}_df_external')} df"
    differs = fitted is not None and (fitted < inquiry.alpha) != (p < inquiry.alpha)
    if fitted is not None and differs:
        evidence += (
            f". Had the model been fitted to these rows, the G - 2 test ({p_equals(fitted)}) "
            "would decide otherwise"
        )
    if p >= inquiry.alpha and (lack := inquiry.support(metric).lack):
        claim = f"{title} gives no clear evidence"
        return Finding("cannot_tell", Standing.UNCLEAR, metric, claim, f"{lack}; {evidence}")
    if p >= inquiry.alpha:
        evidence += "" if differs else ", which is no proof of a good fit"
        claim = f"{title}, no misfit detected"
        return Finding("no_error_detected", Standing.FINE, metric, claim, evidence)
    sound = _sound(inquiry, kind)
    if sound.p >= inquiry.alpha:
        claim = f"{title} rests on groups that expect too few outcomes to go by"
        return Finding("cannot_tell", Standing.UNCLEAR, metric, claim, evidence)
    claim = f"{title}, {'slight ' if sound.slight else ''}misfit detected"
    standing = Standing.SLIGHT if sound.slight else Standing.PROBLEM
    return Finding("misfit", standing, metric, claim, evidence)


def _sound(inquiry: Inquiry, kind: str) -> _Sound:
    table = inquiry.result.measurement.tables[f"hl_{kind}"]
    size, observed, expected, contribution = (
        np.array(table[name], float) for name in ("n", "observed", "expected", "contribution")
    )
    filled = np.minimum(expected, size - expected) >= SMALL_EXPECTED
    if not filled.any():
        return _Sound(0, 1.0, slight=False)
    seen, due = (observed * (size - expected))[filled], (expected * (size - observed))[filled]
    slight = bool(((seen >= SLIGHT[0] * due) & (seen <= SLIGHT[1] * due)).all())
    groups = int(filled.sum())
    return _Sound(groups, chi_squared_p(float(contribution[filled].sum()), groups), slight)
