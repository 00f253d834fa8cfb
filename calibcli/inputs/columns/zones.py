"""Finds time zones by name, and gives the time that their clocks show.

Every zone comes from `zoneinfo`. Arrow's own look-up ignores the rule that follows a zone's last
listed change, and fails where the system has no zone files.
"""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibcli.base.spelling import arg
from calibcli.base.text import quoted
from calibcli.inputs.arrays import from_mask, from_numpy, from_texts, pc, to_mask, to_numpy
from calibcli.inputs.raw_table import CellError

# Whole seconds, with NaT for a gap.
Moments = NDArray[np.datetime64]
NO_MOMENT = np.datetime64("NaT", "s")

_OFFSET = r"([+-])([01]\d|2[0-3])(?::?([0-5]\d)(?::?([0-5]\d))?)?"
# A day inside the years that `datetime` can hold, so that no offset leads out of them.
_LOOKED_UP = np.datetime64("0001-01-02", "s"), np.datetime64("9999-12-30", "s")


@cache
def zone_named(name: str) -> tzinfo | None:
    """The zone with this name or offset, or None if there is none.

    >>> [str(zone_named(name)) for name in ("Z", "+05", "-0330", "Europe/Paris", "Paris")]
    ['UTC', 'UTC+05:00', 'UTC-03:30', 'Europe/Paris', 'None']
    """
    if name in ("Z", "UTC", "GMT", "Etc/UTC"):
        return UTC
    if found := re.fullmatch(_OFFSET, name):
        sign, hours, minutes, seconds = found.groups("0")
        offset = timedelta(hours=int(hours), minutes=int(minutes), seconds=int(seconds))
        return timezone(-offset if sign == "-" else offset)
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def zone_of(times: pa.Array) -> tzinfo:
    """The zone that a column of typed instants states."""
    zone = zone_named(times.type.tz)
    if zone is None:
        problem = f"its times are in the zone {quoted(times.type.tz)}, which is unknown."
        raise CellError(0, f"{problem} To read their periods, give {arg.timezone}.", "bad_date")
    return zone


def to_moments(times: pa.Array) -> Moments:
    """Typed dates or times as they are stored, which for instants is in UTC."""
    if pa.types.is_date(times.type):
        times = times.cast(pa.timestamp("ms"))
    stored = to_numpy(times, np.int64).view(f"M8[{times.type.unit}]")
    return np.where(to_mask(times.is_valid()), stored.astype("M8[s]"), NO_MOMENT)


def offsets_at(instants: Moments, zone: tzinfo) -> NDArray[np.timedelta64]:
    """How far the zone's clock is ahead of UTC at each instant."""
    if isinstance(zone, timezone):
        return np.full(len(instants), np.timedelta64(zone.utcoffset(None), "s"))
    import pandas as pd

    inside = instants.clip(*_LOOKED_UP)
    local = pd.DatetimeIndex(inside, tz=UTC).tz_convert(zone).tz_localize(None)
    return np.asarray(local.to_numpy() - inside, "m8[s]")


def instant_texts(times: pa.Array) -> pa.Array:
    """Typed instants by their own clock, spelt as Arrow spells them: 2024-03-01 14:30:00+0100."""
    unit, is_valid = times.type.unit, to_mask(times.is_valid())
    offsets = np.where(is_valid, offsets_at(to_moments(times), zone_of(times)), np.timedelta64(0))
    ticks = to_numpy(times, np.int64) + offsets.astype(f"m8[{unit}]").view(np.int64)
    clocks = from_numpy(np.where(is_valid, ticks, 0)).cast(pa.timestamp(unit))
    distinct, codes = np.unique(offsets, return_inverse=True)
    names = [f"{datetime(2000, 1, 1, tzinfo=timezone(one)):%z}" for one in distinct.tolist()]
    endings = from_texts(["Z"] if times.type.tz == "UTC" else names).take(from_numpy(codes))
    nothing = from_texts([""])[0]
    texts = clocks.cast(pa.large_string()).cast(endings.type)
    return pc.if_else(
        from_mask(is_valid), pc.binary_join_element_wise(texts, endings, nothing), nothing
    )
