"""Fitting, storing and applying a map of scores from Python."""

import os
from collections.abc import Collection
from typing import Any

from calibcli.api.wording import naming_keywords, notes_with_keywords
from calibcli.cases import Floats, Question
from calibcli.errors import demand
from calibcli.inputs.formats.python_values import SOURCE
from calibcli.inputs.in_memory import read_models, read_scores
from calibcli.notes import Note
from calibcli.outputs.files import write_file
from calibcli.recalibration import score_maps
from calibcli.recalibration.fitting import Recipe, fit_on
from calibcli.recalibration.options import BINS, METHOD
from calibcli.recalibration.rescoring import reversal_notes
from calibcli.recalibration.score_maps import ScoreMap
from calibcli.run.plan import check_follow_up
from calibcli.run.questions import as_binary
from calibcli.settings import HORIZON, Scale

Values = Collection[Any]


class Map:
    """From a model's scores to recalibrated probabilities. `notes` are those of the fit."""

    def __init__(self, score_map: ScoreMap, notes: tuple[Note, ...] = ()) -> None:
        self._map = score_map
        self.method: str = score_map.method
        self.scale: str = score_map.scale
        self.notes = notes_with_keywords([*notes, *reversal_notes([score_map])])

    @naming_keywords()
    def apply(self, scores: Values, *, scale: Scale | None = None) -> Floats:
        """Scores on another scale than the map's are refused."""
        given = read_scores(scores, scale)
        score_maps.refuse_other_scale(self._map, given.values, given.scale, SOURCE)
        return self._map.apply(given.values, self._map.scale)

    def save(self, path: str | os.PathLike[str]) -> None:
        """As `recalibrate --save` does."""
        write_file(os.fspath(path), [score_maps.to_json(self._map)])

    def __repr__(self) -> str:
        return f"Map({self.method}: {self._map.description})"


@naming_keywords()
def fit_map(
    labels: Values,
    scores: Values,
    *,
    method: str = "platt",
    bins: int = 10,
    horizon: float | None = None,
    **reading: Any,
) -> Map:
    """Learn a map from all these rows, as `calibcli recalibrate --save` does.

    >>> fit_map([0, 1], [0.2, 0.6], method="isotonic").apply([0.1, 0.3]).round(2)
    array([0.  , 0.25])
    """
    recipe = Recipe(method=METHOD.read(method), bins=BINS.read(bins), horizon=HORIZON.read(horizon))
    demand(
        reading.get("by") is None and reading.get("model") is None,
        "A map has no groups. Fit one for each group's rows",
    )
    (cases,), options = read_models(labels, {"score": scores}, **reading)
    demand(not cases.classes, "A map is for two classes")
    check_follow_up(options, recipe.horizon)
    return Map(
        fit_on(as_binary(cases, Question(horizon=recipe.horizon)), options, recipe), cases.notes
    )


def load_map(path: str | os.PathLike[str]) -> Map:
    """One that `Map.save` or `calibcli recalibrate --save` wrote."""
    return Map(score_maps.load(os.fspath(path)))
