"""The statistics at a threshold, allowing for how the threshold was found."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from calibcli.base.notes import Note
from calibcli.metrics.confusion_formulas import Cells, Formula, formulas_at
from calibcli.metrics.thresholds import Costs, Cut, Threshold, find_cut, is_found, target_of
from calibcli.stats.first_use import remembered
from calibcli.stats.influence import MovedBy, Rate, Statistic
from calibcli.stats.tally import Tally


class _Held(NamedTuple):
    """The rate that a target holds, and the cuts at both ends of that rate's interval."""

    names: tuple[str, ...]
    formula: Formula
    statistic: Statistic
    neighbours: list[Cut]
    # How far the rate moves on the way to each.
    runs: list[float]


class Decided(NamedTuple):
    cut: Cut
    statistics: dict[str, Statistic]


def decide(
    tally: Tally, threshold: Threshold, whole: Tally | None, costs: Costs | None = None
) -> Decided | Note:
    """Finds the threshold, on the `whole` if these rows are a group of one, and measures there.

    A threshold that meets a target moves with the sample, so as to hold one rate. Each other metric
    then loses that rate's influence, times its own slope against the rate.
    """
    is_shared = whole is not None and is_found(threshold)
    chosen_on = whole if whole is not None and is_shared else tally
    if isinstance(cut := _cut(chosen_on, threshold), Note):
        return cut
    formulas, held = formulas_at(tally, cut, costs), _held(chosen_on, threshold, cut)
    slopes = _slopes(tally, held, formulas, costs) if held else {}
    statistics = {}
    for name, formula in formulas.items():
        moved_by = None
        if held and is_shared:
            moved_by = MovedBy(held.statistic, -slopes[name])
        # A held rate keeps the interval that tells what this threshold will give on new rows.
        elif held and name not in held.names:
            pairs = zip(formula.gradient, held.formula.gradient, strict=True)
            gradient = Cells(*(own - slopes[name] * its for own, its in pairs))
            formula = replace(formula, gradient=gradient)
        resampled = partial(_on_resample, name, threshold if held else None, cut, costs)
        statistics[name] = replace(_statistic(formula, cut), moved_by=moved_by, resampled=resampled)
    return Decided(cut, statistics)


_cut = remembered(find_cut)


def _statistic(formula: Formula, cut: Cut) -> Statistic:
    gradient, counted = formula.gradient, formula.counted
    return Statistic(
        formula.value,
        gradient.at(cut),
        Rate(*(cells.at(cut) for cells in counted)) if counted else formula.within,
        by_population=gradient.by_population(cut),
    )


@remembered
def _held(tally: Tally, threshold: Threshold, cut: Cut) -> _Held | None:
    target = target_of(threshold)
    if target is None or (formula := formulas_at(tally, cut).get(target.metric)) is None:
        return None
    neighbours = [cut.moved_to(one) for one in target.neighbours(tally)]
    rates = (formulas_at(tally, one).get(target.metric, formula).value for one in neighbours)
    runs = [rate - formula.value for rate in rates]
    return _Held(target.holds, formula, _statistic(formula, cut), neighbours, runs)


def _slopes(
    tally: Tally, held: _Held, formulas: dict[str, Formula], costs: Costs | None
) -> dict[str, float]:
    """Each metric's slope between the neighbours, or from the cut if it is undefined at one."""
    sides, slopes = [formulas_at(tally, cut, costs) for cut in held.neighbours], {}
    for name, formula in formulas.items():
        low, high = (
            (run, side[name].value) if name in side else (0, formula.value)
            for run, side in zip(held.runs, sides, strict=True)
        )
        slopes[name] = (high[1] - low[1]) / (high[0] - low[0]) if high[0] != low[0] else 0.0
    return slopes


def _on_resample(
    name: str, target: Threshold, cut: Cut, costs: Costs | None, drawn: Tally
) -> float | None:
    found = _formulas_on_resample(drawn, target, cut, costs).get(name)
    return found.value if found else None


@remembered
def _formulas_on_resample(
    drawn: Tally, target: Threshold, cut: Cut, costs: Costs | None
) -> dict[str, Formula]:
    """Remembered because each metric asks for them in turn."""
    found = cut if target is None else find_cut(drawn, target)
    return {} if isinstance(found, Note) else formulas_at(drawn, cut.moved_to(found), costs)
