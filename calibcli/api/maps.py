"""Fitting, storing and applying a map of scores from Python."""

import os
from collections.abc import Collection
from typing import Any

import numpy as np

from calibcli.api.wording import naming_keywords
from calibcli.base.errors import demand
from calibcli.base.notes import Note
from calibcli.commands.recalibrate import score_maps
from calibcli.commands.recalibrate.fitting import Given, Recipe, fit_on, to_correct, unfitted_notes
from calibcli.commands.recalibrate.rescoring import refuse_unsuited, reversal_notes
from calibcli.commands.recalibrate.score_maps import ScoreMap, TemperatureMap
from calibcli.commands.usage import check_follow_up
from calibcli.inputs.formats.python_values import SOURCE, named_columns
from calibcli.inputs.in_memory import read_models, read_scores
from calibcli.options.settings import HORIZON, Scale
from calibcli.outputs.files import write_file
from calibcli.stats.cases import Floats, Mask

Values = Collection[Any]


class Map:
    """A fitted way from scores to recalibrated probabilities. `notes` are those of the fit."""

    def __init__(self, score_map: ScoreMap, notes: tuple[Note, ...] = ()) -> None:
        self._map = score_map
        self.method: str = score_map.method
        self.scale: str = score_map.scale
        self.threshold: float | None = score_map.threshold
        self.notes = (*notes, *reversal_notes([score_map]))

    @naming_keywords()
    def apply(
        self,
        scores: Values,
        *,
        scale: Scale | None = None,
        horizon: float | None = None,
        **reader_keywords: Any,
    ) -> Floats:
        """Scores of another scale, other `classes` or another horizon are refused.

        A temperature map takes a column for each class, in its own order unless they are named.
        A row of zeros stays as it is.
        With `drop_missing`, a missing score keeps its place and stays NaN.
        """
        if isinstance(self._map, TemperatureMap):
            classes = self._map.classes
            are_indexes = classes == list(map(str, range(len(classes))))
            is_named = named_columns(scores) is not None
            reader_keywords = {"classes": is_named or are_indexes or classes} | reader_keywords
        rows, options = read_scores(scores, scale=scale, **reader_keywords)
        given = Given.of(rows, options)
        refuse_unsuited(self._map, given, options, HORIZON.read(horizon), SOURCE)
        new = self._map.apply(given.values, self._map.scale)
        return np.where(np.isnan(given.values), np.nan, new).T

    def flag(self, scores: Values, **options: Any) -> Mask:
        """Whether each new score, or the confidence, reaches the stored threshold."""
        demand(self.threshold is not None, "This map has no threshold. Give fit_map one")
        return self._map.flags(self.apply(scores, **options).T)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file that `recalibrate --save` would."""
        write_file(os.fspath(path), [score_maps.to_json(self._map)])

    def __repr__(self) -> str:
        return f"Map({self.method}: {self._map.description})"


@naming_keywords()
def fit_map(
    labels: Values,
    scores: Values,
    *,
    method: str | None = None,
    bins: int = 10,
    horizon: float | None = None,
    threshold: float | str | None = None,
    **reader_keywords: Any,
) -> Map:
    """Learn a map from all these rows, as `calibcli recalibrate --save` does.

    >>> fit_map([0, 1], [0.2, 0.6], method="isotonic").apply([0.1, 0.3]).round(2)
    array([0.  , 0.25])
    """
    chosen = {"method": method, "bins": bins, "horizon": horizon, "threshold": threshold}
    demand(
        reader_keywords.get("by") is None and reader_keywords.get("model") is None,
        "A map has no groups. Fit one for each group's rows",
    )
    (cases,), options = read_models(labels, {"score": scores}, keep_logits=True, **reader_keywords)
    recipe = Recipe.read(chosen, has_classes=bool(options.classes))
    check_follow_up(options, recipe.horizon)
    scale = options.scale[0] if options.predicted and options.scale else None
    training = to_correct(cases, recipe.horizon)
    score_map = fit_on(training, options, recipe, scale)
    return Map(score_map, (*cases.notes, *unfitted_notes(training, recipe.method)))


@naming_keywords()
def load_map(path: str | os.PathLike[str]) -> Map:
    """One that `Map.save` or `calibcli recalibrate --save` wrote."""
    return Map(score_maps.load(os.fspath(path)))
