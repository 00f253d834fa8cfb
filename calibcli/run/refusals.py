"""Rows that were read without fault, but cannot answer what is asked of them."""

from collections.abc import Mapping

from calibcli.errors import InputError, Place
from calibcli.inputs.options import ReadOptions
from calibcli.notes import quoted
from calibcli.predictions import Predictions
from calibcli.run.plan import Plan


def refuse_unusable(rows: Predictions, plan: Plan) -> None:
    if plan.command.needs_scale:
        refuse_unscaled(rows)
    refuse_unfit_design(rows, plan.reading, plan.settings.horizon)


def refuse_unscaled(rows: Predictions) -> None:
    if rows.scale is None:
        note = next(note for note in rows.notes if note.code == "not_probabilities")
        raise InputError(note.code, note.message, Place(rows.source))


def refuse_two_units(has_scale: Mapping[str, bool], source: str, plan: Plan) -> None:
    """A number is a probability for a model with a scale, and in raw units for one without."""
    numbers = [one for one in plan.settings.repeated["threshold"] if isinstance(one, float)]
    if numbers and len(set(has_scale.values())) > 1:
        scaled, raw = (
            max(has_scale, key=has_scale.__getitem__),
            min(has_scale, key=has_scale.__getitem__),
        )
        problem = (
            f"--threshold {numbers[0]:.15g} is a probability for {quoted(scaled)}, but the scores "
            f"of {quoted(raw)} are not probabilities. Say what they are with one --scale for each "
            "model, or give a target that needs no scale, such as --threshold fpr=5%."
        )
        raise InputError("mixed_scales", problem, Place(source))


def refuse_unfit_design(rows: Predictions, reading: ReadOptions, horizon: float | None) -> None:
    place = Place(rows.source)
    if rows.clusters is not None and rows.clusters.min() == rows.clusters.max():
        problem = (
            "has a single value, and one cluster gives no interval. Name the column that tells "
            "independent units apart, such as patients or days."
        )
        raise InputError("single_cluster", problem, place, reading.cluster)
    if rows.follow_up is not None and horizon is not None and rows.follow_up.max() < horizon:
        problem = (
            f"the longest follow-up is {rows.follow_up.max():.15g}, so the risk by --horizon "
            f"{horizon:.15g} is unknown. Check that both are in the same unit of time."
        )
        raise InputError("horizon_past_follow_up", problem, place, reading.follow_up)
