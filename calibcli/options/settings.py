"""The choices that shape a result, validated once for the command line and Python alike."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from calibcli.base.limits import MAX_RESAMPLES
from calibcli.options.option import Option, number, switch, whole

Scale = Literal["probability", "percent", "logit", "log", "softmax", "survival", "cox", "reversed"]
# The reader turns one of several logits, or a Cox predictor, into the log-odds of the event; and
# the chance of no event into the risk.
LOG_ODDS_SCALES = ("logit", "softmax", "cox")
Method = Literal["platt", "isotonic", "binning", "intercept", "temperature"]
Scenario = Literal["perfect", "random", "calibrated", "underconfident", "overconfident", "shrunk"]


def _resamples(given: Any) -> int:
    resamples: int = whole(0, MAX_RESAMPLES)(given)
    if resamples == 1:
        raise ValueError("at least 2, and 1000 is usual")
    return resamples


ALPHA = Option(
    "alpha",
    "Level of the tests; intervals cover 1 - alpha.",
    number("between 0 and 1, such as 0.05", lambda alpha: 1e-9 <= alpha < 1),
    "X",
    default=0.05,
)
BOOTSTRAP = Option(
    "bootstrap",
    "Resamples, for percentile intervals of average precision, partial AUC, F1, MCC and net "
    "benefit.",
    _resamples,
    "N",
    default=0,
)
SEED = Option("seed", "Seed of the random numbers.", whole(0, 2**63 - 1), "N", default=0)
CURVE = switch("curve", "Also list the points of the curves.")
UNPAIRED = switch("unpaired", "The files are independent samples; do not join them.")
BASELINE = Option(
    "baseline",
    "The model to start from, if not the first. With --model, a value of that column.",
    str,
    "NAME",
)
HORIZON = Option(
    "horizon",
    "With --follow-up: the time by which the score predicts the event.",
    number("a time above 0, in the units of the follow-up", lambda time: 0 < time < math.inf),
    "T",
)
HORIZONS = replace(
    HORIZON,
    help=f"{HORIZON.help} Give it once, once for each model, or once for each --baseline-survival.",
    is_list=True,
)
NAME = Option(
    "name", "What to call a model. Give it once for each, in order.", str, "TEXT", is_list=True
)
META = switch("meta", "With --by: pool the groups, and give the range to expect in a new one.")
GROUP_THRESHOLDS = switch(
    "group_thresholds",
    "With --by and a target such as fpr=1%: each group meets it with a threshold of its own.",
)
AGAINST = Option(
    "against", "With one --by: give each other group's differences from this one.", str, "GROUP"
)


def _words(given: Any) -> str:
    if not 0 < len(text := " ".join(str(given).split())) <= 60:
        raise ValueError("from 1 to 60 characters")
    return text


WORDING = (
    Option("event_name", "What sentences call the event, such as relapse.", _words, "TEXT"),
    Option(
        "case_name", "What they call the rows, in the plural, such as patients.", _words, "TEXT"
    ),
    Option("time_unit", "The unit of the follow-up, in the plural, such as years.", _words, "TEXT"),
)
GENERAL = (
    *(ALPHA, BOOTSTRAP, SEED, CURVE, UNPAIRED, BASELINE, HORIZONS, META, NAME),
    *(GROUP_THRESHOLDS, AGAINST, *WORDING),
)


class Settings(Struct, frozen=True, kw_only=True):
    """How to measure. `settings[name]` gives any option, also one that a metric declares."""

    alpha: float
    bootstrap: int
    seed: int
    curve: bool
    unpaired: bool
    baseline: str | None
    horizon: float | None
    meta: bool
    name: str | None
    group_thresholds: bool
    against: str | None
    event_name: str | None
    case_name: str | None
    time_unit: str | None
    of_metrics: Mapping[str, Any]
    # Every value of the options that repeat. `of_metrics` has the last.
    repeated: Mapping[str, tuple[Any, ...]]

    @classmethod
    def read(cls, given: Mapping[str, Any], of_metrics: Iterable[Option]) -> "Settings":
        values = {option: option.read(given.get(option.name)) for option in (*GENERAL, *of_metrics)}
        repeated = {option.name: own for option, own in values.items() if option.repeats}
        last = {name: own[-1] if own else None for name, own in repeated.items()}
        named: dict[str, Any] = {option.name: value for option, value in values.items()} | last
        general = {option.name: named.pop(option.name) for option in GENERAL}
        return cls(**general, of_metrics=named, repeated=repeated)

    def __getitem__(self, name: str) -> Any:
        return self.of_metrics[name] if name in self.of_metrics else getattr(self, name)

    def as_dict(self) -> dict[str, Any]:
        general = {option.name: self[option.name] for option in GENERAL}
        plurals = {f"{name}s": values for name, values in self.repeated.items()}
        return {**general, **self.of_metrics, **plurals}
