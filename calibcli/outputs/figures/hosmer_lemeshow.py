"""Observed against expected events in the groups of the two Hosmer-Lemeshow tests."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from matplotlib.figure import FigureBase
from matplotlib.patches import Patch

from calibcli.outputs.figures.risk_axis import RiskAxis
from calibcli.outputs.figures.series import Series, columns, sets_scale
from calibcli.outputs.figures.style import (
    COLOURS,
    Entry,
    Look,
    Panel,
    entries_of,
    line_style,
    point_style,
    remark,
    set_square,
)
from calibcli.run.phrasing import value_of
from calibcli.run.results import Result

_TITLES = {"hl_c": "HL-C: quantiles of risk", "hl_h": "HL-H: groups of equal width"}
_LABELLED_GROUPS = 20
_OBSERVED, _EXPECTED = COLOURS[0], COLOURS[4]


def hosmer_lemeshow(series: Sequence[Series]) -> list[Panel]:
    panels = []
    for test in _TITLES:
        if tested := [one for one in series if one.result.measurement.tables.get(test)]:
            panels += [_bars(tested[0].result, test) if len(series) == 1 else _rates(tested, test)]
    return panels


def _bars(result: Result, test: str) -> Panel:
    def draw(figure: FigureBase) -> None:
        axes, table = figure.subplots(), result.measurement.tables[test]
        upper, observed, expected = columns(table, "upper", "observed", "expected")
        x = np.arange(1, len(upper) + 1)
        axes.bar(x - 0.2, observed, 0.4, color=_OBSERVED)
        axes.bar(x + 0.2, expected, 0.4, color=_EXPECTED)
        axes.set(title=_TITLES[test], xlabel="Group", ylabel="Events")
        if len(x) <= _LABELLED_GROUPS:
            axes.set_xticks(x, [f"{edge:.3g}" for edge in upper], rotation=45)
            axes.set_xlabel("Upper edge of the group")

    entries: list[Entry] = [
        (Patch(color=_OBSERVED), "Observed"),
        (Patch(color=_EXPECTED), "Expected"),
    ]
    if result.metrics[f"{test}_stat"] is not None:
        entries.append(
            remark(f"Chi-squared {value_of(result, f'{test}_stat')}, {_p(result, test)}")
        )
    return Panel(_TITLES[test], draw, entries)


def _rates(series: Sequence[Series], test: str) -> Panel:
    def draw(figure: FigureBase) -> None:
        axes, rates = figure.subplots(), []
        for one in series:
            n, *events = columns(one.result.measurement.tables[test], "n", "expected", "observed")
            rates.append(np.array(events) / n)
            look: Look = line_style(one) | point_style(one) | {"linewidth": 0.8}
            axes.plot(*rates[-1], **look)
        fitted = compress(rates, sets_scale([one.result.rows_of_rarer_class for one in series]))
        top = max(1e-6, *(both.max() for both in fitted))
        set_square(axes, RiskAxis(0, 1 if top > 0.6 else 1.1 * top))
        axes.set(title=_TITLES[test], xlabel="Expected event rate", ylabel="Observed event rate")

    return Panel(_TITLES[test], draw, entries_of(series, lambda result: _p(result, test)))


def _p(result: Result, test: str) -> str:
    return f"p {value_of(result, f'{test}_p_external')}"
