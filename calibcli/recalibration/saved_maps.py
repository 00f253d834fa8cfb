"""A map as a JSON file, which map_schema.json describes."""

import json
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path

import numpy as np

from calibcli import __version__
from calibcli.cases import Floats
from calibcli.errors import InputError, Place
from calibcli.limits import MAX_MAP_BYTES
from calibcli.recalibration.score_maps import KnotMap, LineMap, ScoreMap
from calibcli.settings import Scale
from calibcli.stored import MAP


def to_json(score_map: ScoreMap) -> bytes:
    document = {MAP.version_key: MAP.version, "calibcli": __version__, **asdict(score_map)}
    return (json.dumps(document, indent=2, allow_nan=False) + "\n").encode()


def load(path: str) -> ScoreMap:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_MAP_BYTES + 1)
    except OSError as error:
        raise InputError(
            "missing_file", f"cannot be read: {error.strerror}.", Place(path)
        ) from None
    if len(content) > MAX_MAP_BYTES:
        problem = f"is larger than the limit of {MAX_MAP_BYTES >> 20} MiB for a saved map."
        raise InputError("limit_exceeded", problem, Place(path))
    stored = MAP.parse(content, path)
    MAP.validate(stored, path)
    method, scale = stored["method"], stored["scale"]
    if method in ("platt", "intercept"):
        if max(abs(stored["intercept"]), abs(stored["slope"])) > 1e300:
            raise MAP.damaged("a coefficient is too large", path)
        if method == "intercept" and stored["slope"] != 1:
            raise MAP.damaged(f"an intercept map has slope 1, not {stored['slope']}", path)
        return LineMap(method, scale, float(stored["intercept"]), float(stored["slope"]))
    knots, values = ([float(number) for number in stored[key]] for key in ("knots", "values"))
    if len(values) != len(knots) + (method == "binning"):
        raise MAP.damaged(f"{len(values)} values do not go with {len(knots)} knots", path)
    if any(low >= high for low, high in pairwise(knots)):
        raise MAP.damaged("the knots do not rise", path)
    if method == "isotonic" and any(low > high for low, high in pairwise(values)):
        raise MAP.damaged("the values of an isotonic map fall", path)
    return KnotMap(method, scale, knots, values)


def refuse_other_scale(
    score_map: ScoreMap, scores: Floats, scale: Scale | None, source: str
) -> None:
    """Scores of no stated scale take the map's, where they could be on no other."""
    low, high = np.nanmin(scores), np.nanmax(scores)
    could_be_percent = low >= 0 and high <= 100
    could_be_logs = high <= 0
    sole_reading = "percent" if could_be_percent else None if could_be_logs else "logit"
    if scale is None and score_map.scale == sole_reading:
        return
    if scale != score_map.scale:
        found = f"these are read as {scale}" if scale else f"these run from {low:.4g} to {high:.4g}"
        problem = (
            f"the map takes scores on the {score_map.scale} scale, but {found}. If they are on "
            f"that scale, say --scale {score_map.scale}; if not, fit a map on scores like them."
        )
        raise InputError("other_scale", problem, Place(source))
