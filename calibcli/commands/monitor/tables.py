"""A monitor's tables for people: the last few periods, and the alarms."""

from collections.abc import Mapping, Sequence
from typing import Any

from calibcli.commands.monitor.command import RECENT_PERIODS
from calibcli.outputs.views.document import Grid
from calibcli.run.phrasing import group_label, number, result_name
from calibcli.run.results import Result, Run
from calibcli.stats.measurement import table_rows

# On a screen, and on a page.
_PERIODS_SHOWN = {False: RECENT_PERIODS, True: 30}
_ALARMS_SHOWN = {False: 5, True: 200}
_HEADERS = {
    "n": "n",
    "labelled": "Labelled",
    "mean_score": "Mean",
    "psi": "PSI",
    "expected_auc": "Exp. AUC",
    "auc": "AUC",
    "oe_ratio": "O:E",
    "cal_slope": "Slope",
    "flagged": "Flagged",
}
_CAPTION = (
    "Exp. AUC is what the scores imply if they are as calibrated as in the reference, so it cannot "
    "see a change in the outcomes."
)


def period_grids(result: Result, run: Run, *, full: bool) -> list[Grid]:
    prefix = f"{result_name(result)}: " if len(run.overall) > 1 else ""
    periods = [row for row in table_rows(result.measurement.tables["periods"]) if row["by"] is None]
    periods = periods[-_PERIODS_SHOWN[full] :]
    names = [name for name in _HEADERS if name in periods[0]]
    rows = [[row["period"], *(_cell(name, row[name]) for name in names)] for row in periods]
    caption = _CAPTION if any(row["expected_auc"] for row in periods) else ""
    headers = ["Period", *map(_HEADERS.__getitem__, names)]
    alarms = table_rows(result.measurement.tables["alarms"])
    listed = alarms if full else [alarm for alarm in alarms if alarm["cleared"]]
    return [
        Grid(f"{prefix}The last periods, all rows", headers, rows, caption=caption),
        _of_alarms(f"{prefix}Alarms{'' if full else ' that have cleared'}", listed, full),
    ]


def _cell(name: str, value: float | None) -> str:
    is_ratio = name in ("oe_ratio", "cal_slope", "psi")
    return "" if value is None else number(value, "ratio" if is_ratio else "number")


def _of_alarms(title: str, alarms: Sequence[Mapping[str, Any]], full: bool) -> Grid:
    rows = [
        [
            "all" if one["by"] is None else group_label(one["by"], one["group"]),
            *(one[name] or "still on" for name in ("signal", "began", "raised", "cleared")),
        ]
        for one in alarms[-_ALARMS_SHOWN[full] :]
    ]
    caption = f"The last {len(rows)} of {len(alarms):,}." if len(rows) < len(alarms) else ""
    return Grid(title, ["Group", "Signal", "Began", "Raised", "Cleared"], rows, 2, caption)
