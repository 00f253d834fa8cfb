"""Which panels are asked for, and what a job must compute for them. Loads no matplotlib."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from calibcli.base.errors import demand
from calibcli.options.option import Option, to_float
from calibcli.run.command import Command

if TYPE_CHECKING:
    from calibcli.run.job import Job

_WITH_RISK_AXIS = {"calibration", "confidence", "decision"}
_DRAWN_FROM = {"confidence": "calibration", "answered": "pr"}


def _risk_range(given: Any) -> tuple[float, float]:
    is_pair = isinstance(given, Iterable) and not isinstance(given, str)
    ends = given if is_pair else str(given).split(":")
    risks = [to_float(str(end).removesuffix("%")) / (100 if "%" in str(end) else 1) for end in ends]
    if len(risks) != 2 or not (0 <= risks[0] < risks[1] - 1e-9 and risks[1] <= 1):
        raise ValueError("two risks from 0 to 1, the lower first, such as 0:0.2 or 1%:30%")
    return risks[0], risks[1]


def _size(given: Any) -> tuple[float, ...]:
    sides = given if isinstance(given, tuple | list) else str(given).lower().split("x")
    inches = tuple(map(to_float, sides))
    if len(inches) != 2 or not all(2 <= side <= 50 for side in inches):
        raise ValueError("a width and a height from 2 to 50 inches, such as 7x5")
    return inches


RISK_RANGE = Option(
    "risk_range",
    "The risks that the calibration and decision panels span.",
    _risk_range,
    "LOW:HIGH",
)
TITLE = Option("title", "Of the figure and of the HTML page.", str, "TEXT")
SIZE = Option("size", "Of the figure, in inches, such as 7x5.", _size, "WxH")


class Choice(NamedTuple):
    """The figure that was asked for. With no `panels`, the command's that suit the data."""

    panels: tuple[str, ...] = ()
    risk_range: tuple[float, float] | None = None
    title: str | None = None
    size: tuple[float, float] | None = None

    @classmethod
    def read(cls, command: Command, panels: Iterable[str] = (), **given: Any) -> "Choice":
        """Refuses what the command could not draw from any data."""
        names = [panels] if isinstance(panels, str) else panels
        chosen = cls(
            tuple(dict.fromkeys(str(name).lower() for name in names)),
            **{one.name: one.read(given.get(one.name)) for one in (RISK_RANGE, TITLE, SIZE)},
        )
        for name in chosen.panels:
            has = f", only {', '.join(command.all_panels)}" if command.all_panels else ""
            demand(name in command.all_panels, f"`{command.name}` has no panel {name}{has}")
        demand(
            chosen.risk_range is None or not _WITH_RISK_AXIS.isdisjoint(chosen.of(command)),
            "--risk-range is for the calibration and decision panels, and neither is drawn",
        )
        return chosen

    def of(self, command: Command) -> tuple[str, ...]:
        return self.panels or tuple(command.panels)


def serving(job: "Job", panels: Iterable[str] = (), *, own_bins: bool = False) -> frozenset[str]:
    """What `job.panels` must hold for these panels, or for the command's usual ones.

    The calibration plot shows the bins of the reliability table if they are not the default ones,
    or if `own_bins` says that the user asked for just those.
    """
    from calibcli.metrics.reliability import BINNING, BINS

    names = frozenset(Choice.read(job.command, panels).of(job.command))
    names |= {served for name, served in _DRAWN_FROM.items() if name in names}
    own_bins |= any(job.settings[option.name] != option.default for option in (BINS, BINNING))
    return names | {"calibration_points"} if "calibration" in names and not own_bins else names
