"""What a map did to the rows with an outcome: its verdict, and the metrics before and after."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.commands import COMMANDS
from calibcli.commands.recalibrate.score_maps import KnotMap, LineMap, ScoreMap
from calibcli.commands.usage import job_for
from calibcli.inputs.options import ReadOptions
from calibcli.metrics.catalog import CATALOG
from calibcli.metrics.ranking import concordance
from calibcli.outputs.views.document import Grid, Line, Tone
from calibcli.outputs.views.main_table import cells_of
from calibcli.run.findings import dropout
from calibcli.run.findings.inquiry import Inquiry
from calibcli.run.job import Job
from calibcli.run.phrasing import brief, in_a_sentence, joined, number, percent
from calibcli.run.pipeline import measured_together
from calibcli.run.results import Result
from calibcli.run.selection import narrowed
from calibcli.run.support import support
from calibcli.stats.cases import BinaryCases, Integers
from calibcli.stats.designs import design_of

_SHOWN = ("auc", "oe_ratio", "cal_intercept", "cal_slope", "brier", "log_loss", "ece")
_OF_CLASSES = ("multi_accuracy", "multi_log_loss", "multi_brier", "oe_ratio", "cal_slope", "ece")
# Of AUC: a loss through cross-fitting that is worth a word, and one that asks for another method.
_NOTICED, _MUCH = 0.002, 0.01
# Between the least and the greatest slope of the folds.
_FAR_APART = 2


class Effect(NamedTuple):
    """`auc` is the map's own, where the new scores come from several maps."""

    before: Result
    after: Result
    job: Job
    auc: float | None = None
    # Whether the map has seen these rows, which flatters it.
    is_in_sample: bool = False

    @classmethod
    def of(cls, before: BinaryCases, after: BinaryCases, options: ReadOptions) -> "Effect":
        horizon = before.question.horizon if options.follow_up else None
        job = job_for(COMMANDS["compare"], {"horizon": horizon}, options)
        shown = _OF_CLASSES if options.classes else _SHOWN
        names = [*shown, *(f"{name}_diff" for name in _losses(options))]
        job = narrowed(job, names, "findings") if options.follow_up else narrowed(job, names)
        old, new = measured_together([before, after], job)
        return cls(old, new, job)

    def verdict(self) -> Line:
        losses = _losses(self.job.read_options)
        bounds = {name: self.after.interval(f"{name}_diff") for name in losses}
        if not (changes := [self._change(name) for name in losses if bounds[name]]):
            return Line("It cannot be told whether the map helped: the losses have no interval.")
        fell = [name for name, ends in bounds.items() if ends and ends[1] < 0]
        rose = [name for name, ends in bounds.items() if ends and ends[0] > 0]
        lack = support(self.after, f"{losses[0]}_diff", self.job, self.before).shortage
        lack = "it was fitted on these rows" if self.is_in_sample else lack
        claim = "These data cannot tell whether the map helped"
        tone: Tone = "plain"
        if rose and fell:
            claim, tone = "The map helped one loss and harmed the other", "bad"
        elif rose:
            claim, tone = f"The map did harm{self._going_by(rose)}", "bad"
        elif fell and lack:
            claim = f"There is no clear evidence that the map helped ({lack})"
        elif fell:
            claim, tone = f"The map helped{self._going_by(fell)}", "good"
        return Line(f"{claim}: {joined(changes)}.", tone)

    def on_dropout(self) -> list[Note]:
        """A map is fitted with the same weights for censoring, and shares their bias."""
        inquiry = Inquiry(self.before, self.job, self.job.settings.alpha)
        slight = (one.message for one in dropout.examine(inquiry))
        return dropout.notes(inquiry) or [Note("censoring_depends_on_risk", one) for one in slight]

    def _going_by(self, clear: Sequence[str]) -> str:
        return f", going by the {in_a_sentence(clear[0], self.after)}" if len(clear) == 1 else ""

    def _change(self, name: str) -> str:
        change, bounds = self.after.metrics[f"{name}_diff"], self.after.interval(f"{name}_diff")
        level = f"{percent(1 - self.job.settings.alpha)} CI "
        return f"{in_a_sentence(name, self.after)} changed by {brief(change, bounds, level)}"

    def table(self) -> Grid:
        names = _OF_CLASSES if self.job.read_options.classes else _SHOWN
        pair = self.before, self.after
        rows = {name: [CATALOG[name].title, *cells_of(name, pair)] for name in names}
        if self.auc is not None:
            # A map that keeps the order keeps the interval too.
            is_kept = self.auc == self.before.metrics["auc"]
            rows["auc"][2] = rows["auc"][1] if is_kept else f"{self.auc:.3f}"
        caption = f"In brackets: the {percent(1 - self.job.settings.alpha)} interval."
        return Grid("", ["Metric", "Before", "After"], list(rows.values()), 1, caption)


def _losses(options: ReadOptions) -> tuple[str, str]:
    return ("multi_log_loss", "multi_brier") if options.classes else ("log_loss", "brier")


def own_auc(
    effect: Effect, of_all: ScoreMap, cases: Sequence[BinaryCases], folds: Integers
) -> float | None:
    """The AUC that one map gives. Scores from the maps of different folds do not rank together.

    A line keeps the order, or turns it round. Steps tie some scores, at a cost that shows within
    each fold. `cases` are those before and after.
    """
    if (auc := effect.before.metrics.get("auc")) is None or isinstance(of_all, LineMap):
        slope = of_all.slope if isinstance(of_all, LineMap) else 0
        return auc if auc is None or slope > 0 else 1 - auc if slope else 0.5
    changes = []
    for fold in np.unique(folds):
        designs = [design_of(one.subgroup(folds == fold)) for one in cases]
        if not designs[0].obstacle and designs[0].tally.pairs:
            old, new = (concordance(one.tally).value("auc") or 0 for one in designs)
            changes.append(new - old)
    return min(max(auc + float(np.mean(changes)), 0.0), 1.0) if changes else None


def on_the_folds(effect: Effect, maps: Sequence[ScoreMap]) -> list[Note]:
    """Says what cross-fitting costs the written scores, and when the folds' maps disagree."""
    written, notes = effect.after.metrics.get("auc"), []
    lost = 0 if effect.auc is None or written is None else effect.auc - written
    if lost > _NOTICED:
        message = (
            f"The AUC shown is that of one map. The written scores come from {len(maps)} maps, "
            f"which do not rank alike, and have {number(written)}. So do not judge the map by "
            "their AUC."
        )
        notes.append(Note("cross_fitted_ranking", message))
    slopes = [one.slope for one in maps if isinstance(one, LineMap) and one.method == "platt"]
    if slopes and (lost > _MUCH or max(slopes) > _FAR_APART * min(slopes)):
        message = (
            f"The folds disagree, with slopes from {min(slopes):.2f} to {max(slopes):.2f}, so "
            f"these rows say little about it. Try {arg.method('intercept')}, which fits no slope."
        )
        notes.append(Note("folds_disagree", message))
    elif isinstance(maps[0], KnotMap) and lost > _MUCH:
        message = (
            f"The folds disagree, so these rows are too few for {maps[0].method}. Try "
            f"{arg.method('platt')}, which fits only two numbers."
        )
        notes.append(Note("folds_disagree", message))
    return notes
