"""Zones, formats and typed dates. Expected periods come from zoneinfo, or by hand."""

import json
import os
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo, available_timezones

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from calibcli.inputs.columns.clock import Clock, date_span, period_name
from calibcli.inputs.options import ReadOptions
from tests.helpers import draw, metrics, note_codes, refusal, run, run_process
from tests.inputs.reading import read
from tests.inputs.test_groups import of_rows, table

NAMES = {
    "hour": lambda time: f"{time:%Y-%m-%dT%H}",
    "day": lambda time: f"{time:%Y-%m-%d}",
    "week": lambda time: f"{time:%G-W%V}",
    "month": lambda time: f"{time:%Y-%m}",
    "quarter": lambda time: f"{time.year}-Q{(time.month - 1) // 3 + 1}",
    "year": lambda time: f"{time:%Y}",
}
INSIDE = "%a %b %d %H:%M:%S %z %Y"


def parquet(folder, times):
    columns = {"label": [1] * len(times), "score": [0.5] * len(times), "ts": times}
    pq.write_table(pa.table(columns), folder / "t.parquet")
    return folder / "t.parquet"


def sheet(folder, times):
    book = openpyxl.Workbook()
    for row in [("ts", "label", "score"), *((time, 1, 0.5) for time in times)]:
        book.active.append(row)
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


@settings(deadline=None, max_examples=150)
@given(
    zone=st.sampled_from(sorted(available_timezones())),
    written_in=st.sampled_from(sorted(available_timezones())),
    instants=st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2100, 12, 31)), min_size=1),
    unit=st.sampled_from(list(NAMES)),
)
@example("Europe/Paris", "UTC", [datetime(2040, 7, 1, 22, 30)], "day")
@example("Europe/Paris", "Asia/Kolkata", [datetime(1900, 1, 1, 23, 50, 39)], "day")
def test_periods_are_those_of_zoneinfo(zone, written_in, instants, unit):
    instants = [one.replace(tzinfo=UTC) for one in instants]
    local = [one.astimezone(ZoneInfo(zone)) for one in instants]
    elsewhere = [one.astimezone(ZoneInfo(written_in)) for one in instants]
    ticks = [
        (one - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1) for one in instants
    ]
    ways = [
        (pa.array(ticks, pa.timestamp("us", zone)), {}),
        (pa.array(ticks, pa.timestamp("us", written_in)), {"timezone": zone}),
        (pa.array([one.isoformat() for one in local]), {}),
        (pa.array([one.isoformat() for one in elsewhere]), {"timezone": zone}),
        (pa.array([f"{one:{INSIDE}}" for one in local]), {"date_format": INSIDE}),
        (
            pa.array([f"{one:{INSIDE}}" for one in elsewhere]),
            {"date_format": INSIDE, "timezone": zone},
        ),
        (pa.array([one // 1000 for one in ticks]), {"date_format": "ms", "timezone": zone}),
    ]
    for cells, options in ways:
        starts, codes = Clock(unit, ReadOptions(**options)).starts(cells)
        names = [period_name(datetime.fromisoformat(starts[code]), unit) for code in codes]
        assert names == list(map(NAMES[unit], local)), (cells, options)


@pytest.mark.parametrize(
    ("zone", "hour", "text"),
    [
        ("Z", "2040-07-01T22", "2040-07-01 22:30:00.000+0000"),
        ("UTC", "2040-07-01T22", "2040-07-01 22:30:00.000Z"),
        ("+05", "2040-07-02T03", "2040-07-02 03:30:00.000+0500"),
        ("-0330", "2040-07-01T19", "2040-07-01 19:00:00.000-0330"),
        ("Europe/Paris", "2040-07-02T00", "2040-07-02 00:30:00.000+0200"),
    ],
)
def test_a_typed_zone_serves_periods_and_text_alike(zone, hour, text, tmp_path):
    ticks = int(datetime(2040, 7, 1, 22, 30, tzinfo=UTC).timestamp() * 1000)
    path = parquet(tmp_path, pa.array([ticks, None], pa.timestamp("ms", zone)))
    assert (of_rows(path, "ts:hour"), of_rows(path, "ts")) == ([hour, ""], [text, ""])
    assert of_rows(table(tmp_path, ts=[ticks]), "ts:hour", date_format="ms", timezone=zone) == [
        hour
    ]


def test_an_unknown_typed_zone_is_named(tmp_path):
    path = parquet(tmp_path, pa.array([0], pa.timestamp("ms", "Mars/Olympus")))
    assert "Mars/Olympus" in refusal("auc", path, "--by", "ts:day")["message"]
    assert of_rows(path, "ts:hour", timezone="+02:00") == ["1970-01-01T02"]


def test_the_system_need_have_no_zone_files(tmp_path):
    path = parquet(tmp_path, pa.array([0], pa.timestamp("ms", "Asia/Tokyo")))
    hidden = os.environ | {"PYTHONTZPATH": "", "TZDIR": str(tmp_path)}
    done = run_process("auc", path, "--by", "ts:hour", "--json", env=hidden)
    assert json.loads(done.stdout)["results"][1]["group"] == "1970-01-01T09"


def test_the_ends_of_the_calendar(tmp_path):
    path = table(tmp_path, ts=["0001-01-01", "9999-12-31 12:00:00.123456789Z"])
    assert of_rows(path, "ts:day", timezone="Europe/Paris") == ["0001-01-01", "9999-12-31"]
    assert metrics("auc", path, "--where", "ts <= 9999")["n"] == 2
    beyond = parquet(tmp_path, pa.array([0, 10**15], pa.timestamp("ms", "Europe/Paris")))
    assert "years 1 to 9999" in refusal("auc", beyond, "--by", "ts:day")["message"]


@pytest.mark.parametrize(
    ("cell", "form", "by", "name"),
    [
        ("2024-03-01 5", None, "hour", "2024-03-01T05"),
        ("2016-12-31T23:59:60Z", None, "hour", "2016-12-31T23"),
        ("2024.3.1 14:30:00,5 +01", None, "hour", "2024-03-01T14"),
        ("31/12/2016 23:59:60", "%d/%m/%Y %H:%M:%S", "hour", "2016-12-31T23"),
        ("01-03-2024 -0500 23", "%d-%m-%Y %z %H", "hour", "2024-03-01T23"),
        ("[01/Mar/2024:23:10:00 -0500]", "[%d/%b/%Y:%H:%M:%S %z]", "hour", "2024-03-01T23"),
        ("2025-01", "%G-%V", "week", "2025-W01"),
        ("2025-01-1", "%G-%V-%u", "day", "2024-12-30"),
        ("Mar 2024", "%b %Y", "quarter", "2024-Q1"),
    ],
)
def test_spellings(cell, form, by, name, tmp_path):
    assert of_rows(table(tmp_path, ts=[cell, "NA"]), f"ts:{by}", date_format=form) == [name, ""]


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("%d/%m/%Y %H:%m", "%m twice"),
        ("%d/%M/%y", "loses a part"),
        ("%Y-%m-%d %H:%S", "loses a part"),
        ("%Y-%m-%d %H:%M %p", "morning and afternoon"),
        ("%Y-%m-%d %I:%M", "morning and afternoon"),
        ("%Y-%W", "weekday"),
        ("%Y-%V", "ISO week"),
        ("%G-%m-%d", "ISO year"),
    ],
)
def test_a_format_that_cannot_be_right(form, cause, tmp_path):
    result = run("auc", table(tmp_path, ts=["1/3/24"]), "--by", "ts:day", "--date-format", form)
    assert (result.exit_code, cause in " ".join(result.stderr.split())) == (2, True)


@pytest.mark.parametrize(
    ("cell", "options", "cause"),
    [
        ("03/2024", ["--date-format", "%m/%Y"], "gives the month"),
        ("today", ["--date-format", "%d/%m/%Y"], "is no date"),
        ("01/03/2024", ["--date-format", "%d/%m/%Y %z"], "is no date"),
        ("2024-03-01T10:00+99", [], "is not a date"),
    ],
)
def test_a_cell_that_names_no_day(cell, options, cause, tmp_path):
    error = refusal("auc", table(tmp_path, ts=["", cell]), "--by", "ts:day", *options)
    assert (error["line"], cause in error["message"]) == (3, True)


@pytest.mark.parametrize("form", ["%d/%m/%y", "%Y-%d-%m %H:%M:%S", "s"])
def test_a_sheets_typed_dates_take_no_format(form, tmp_path):
    text = datetime(2024, 3, 2).strftime(form) if form != "s" else "1709337600"
    path = sheet(tmp_path, [datetime(1950, 3, 1, 14), text, "NA", date(2024, 3, 4)])
    hours = ["1950-03-01T14", "2024-03-02T00", "", "2024-03-04T00"]
    assert of_rows(path, "ts:hour", date_format=form) == hours
    assert of_rows(path, "ts", date_format=form)[:3] == ["1950-03-01 14:00:00", text, "NA"]
    where = "--where", "ts > 2000-01-01", "--where", "ts != 2024-03-04"
    assert metrics("auc", path, "--date-format", form, *where)["n"] == 1
    bad = sheet(tmp_path, [date(2024, 3, 4), "soon"])
    assert '"soon"' in refusal("auc", bad, "--by", "ts:day", "--date-format", form)["message"]


def test_statas_leap_seconds(tmp_path):
    """There were 26 up to the last day of 2016, which had one more."""
    midnight = (datetime(2017, 1, 1) - datetime(1960, 1, 1)).total_seconds()
    ticks = [1000 * (midnight + seconds) for seconds in (25, 26.5, 27)]
    frame, path = pd.DataFrame({"label": 1, "score": 0.5, "ts": ticks}), str(tmp_path / "t.dta")
    pyreadstat.write_dta(frame, path, variable_format={"ts": "%tC"})
    assert of_rows(path, "ts:day") == ["2016-12-31", "2016-12-31", "2017-01-01"]
    pyreadstat.write_dta(frame, path, variable_format={"ts": "%tc"})
    assert of_rows(path, "ts:day") == ["2017-01-01"] * 3


@pytest.mark.parametrize(
    ("cells", "options", "zone"),
    [
        (["2024-03-01 10:00"], {}, None),
        (["2024-03-01 10:00"], {"timezone": "Asia/Tokyo"}, None),
        (["2024-03-01 10:00Z", "2024-03-01 10:00+00:00"], {}, UTC),
        (["2024-03-01 10:00-05"], {}, timezone(timedelta(hours=-5))),
        (["2024-03-01 10:00+01", "2024-04-01 10:00+02"], {}, None),
        (["2024-03-01 10:00+01"], {"timezone": "Asia/Tokyo"}, ZoneInfo("Asia/Tokyo")),
        ([1709337600], {"date_format": "s"}, UTC),
        (pa.array([0], pa.timestamp("ms", "Europe/Paris")), {}, ZoneInfo("Europe/Paris")),
    ],
)
def test_periods_know_their_zone(cells, options, zone, tmp_path):
    assert read(parquet(tmp_path, cells), by=("ts:day",), **options).groups["ts:day"].zone == zone


@pytest.mark.parametrize(
    ("text", "options", "start", "end"),
    [
        ("2024/02/29", {}, "2024-02-29", "2024-03-01"),
        ("2024.2.29", {}, "2024-02-29", "2024-03-01"),
        ("20240229", {}, "2024-02-29", "2024-03-01"),
        ("2024", {}, "2024-01-01", "2025-01-01"),
        ("2024-12", {}, "2024-12-01", "2025-01-01"),
        ("2024-W09", {}, "2024-02-26", "2024-03-04"),
        ("2024Q4", {}, "2024-10-01", "2025-01-01"),
        ("2024-02-29T14", {}, "2024-02-29T14", "2024-02-29T15"),
        ("2024-02-29 1430", {}, "2024-02-29T14:30", "2024-02-29T14:31"),
        ("2024-02-29 23:59:59", {}, "2024-02-29T23:59:59", "2024-03-01"),
        ("2024-02-29T23Z", {"timezone": "Asia/Kolkata"}, "2024-03-01T04:30", "2024-03-01T05:30"),
        ("29/02/2024", {"date_format": "%d/%m/%Y"}, "2024-02-29", "2024-03-01"),
        ("2024-02", {"date_format": "%d/%m/%Y"}, "2024-02-01", "2024-03-01"),
        ("1709337600", {"date_format": "s"}, "2024-03-02", "2024-03-02T00:00:01"),
        ("2024", {"date_format": "s"}, "2024-01-01", "2025-01-01"),
    ],
)
def test_the_span_of_a_date(text, options, start, end):
    expected = datetime.fromisoformat(start), datetime.fromisoformat(end)
    assert date_span(text, ReadOptions(**options))[:2] == expected


@pytest.mark.parametrize(
    ("text", "form"),
    [("2023/02/29", None), ("2023-W53", None), ("2024-13", None), ("29/02/2024", None), ("", None),
     ("2024-02-29T23Z", None), ("now", "%d/%m/%Y"), ("2024-03-01", "%Y-%d-%m")],
)  # fmt: skip
def test_what_names_no_one_span(text, form):
    assert date_span(text, ReadOptions(date_format=form)) is None


TIMES = [datetime(2023, 12, 31, 23), *(datetime(2024, 3, 1, 14, m) for m in (0, 30, 31))]
TIMES += [datetime(2024, 3, 2), None]


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("ts = 2024-03-01", 3),
        ("ts != 2024-03-01", 3),
        ("ts != 2024/3/1,2023", 2),
        ("ts = 20240302", 1),
        ("ts = 2024-Q1", 4),
        ("ts = 2024-03-01 14:00:00", 1),
        ("ts >= 2024", 4),
        ("ts <= 20240301", 4),
        ("ts <= 2024.3.1", 4),
        ("ts > 2024-03-01T14", 1),
        ("ts > 2024-03-01 14:30", 2),
        ("ts:week = 2024-03-03", 4),
        ('ts:day = ""', 1),
    ],
)
@pytest.mark.parametrize("form", ["typed", None, "%d/%m/%Y %H:%M"])
def test_where_takes_a_date_for_its_span(condition, rows, form, tmp_path):
    written = [time.strftime(form or "%Y-%m-%dT%H:%M:%S") if time else "" for time in TIMES]
    path = parquet(tmp_path, TIMES) if form == "typed" else table(tmp_path, ts=written)
    args = ["auc", path, "--where", condition]
    args += ["--date-format", form] if form not in ("typed", None) else []
    assert metrics(*args)["n"] == rows
    assert not any("not_found" in code for code in note_codes(*args))


def test_where_leaves_numbers_and_names_as_they_are(tmp_path):
    path = table(tmp_path, batch=["2024-03-01", "pilot", "1.2.10"], x=[20240301, 2024, 2024.5])
    assert metrics("auc", path, "--where", "batch != 2024-03-01")["n"] == 2
    assert metrics("auc", path, "--where", "batch = 2024-03-01,pilot")["n"] == 2
    assert metrics("auc", path, "--where", "x = 2024")["n"] == 1
    assert metrics("auc", path, "--where", "x > 2024")["n"] == 2


def test_where_does_not_pass_over_dates_that_it_cannot_read(tmp_path):
    path = table(tmp_path, ts=["pilot", "01/03/2024"])
    error = refusal("auc", path, "--where", "ts != 2024-03-01")
    assert (error["line"], "--date-format" in error["message"]) == (3, True)
    assert metrics("auc", path, "--where", "ts != 01/03/2024")["n"] == 1


def test_where_without_dates_does_not_load_pandas(tmp_path):
    path = table(tmp_path, year=[2024, "NA", 2025], site=["a", "b", "a"])
    where = "--where", "year >= 2024", "--where", "site=a", "--where", "year=2024"
    done = run_process("auc", path, *where, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert (done.returncode, b" pandas" in done.stderr) == (0, False)


def test_recalibrate_copies_a_sheet_whose_dates_chose_the_rows(tmp_path):
    labels, scores = draw(80)
    days = [datetime(2024, 3, 1), "02/03/2024"] * 40
    pd.DataFrame({"ts": days, "label": labels, "score": scores}).to_excel(tmp_path / "t.xlsx")
    options = "--date-format", "%d/%m/%Y", "--where", "ts >= 2024-03-01"
    result = run("recalibrate", tmp_path / "t.xlsx", *options, "-o", tmp_path / "new.parquet")
    assert result.exit_code == 0, result.stderr
    copied = pq.read_table(tmp_path / "new.parquet")["ts"].to_pylist()
    assert copied == ["2024-03-01 00:00:00", "02/03/2024"] * 40
