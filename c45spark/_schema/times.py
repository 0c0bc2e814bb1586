"""Time zones as Spark names them, and dates and times at the ends of the calendar."""

import math
import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._errors import InputError

MICROSECONDS_A_DAY = 86_400_000_000
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_FIRST, _LAST = ((moment - _EPOCH) // _MICROSECOND for moment in (datetime.min, datetime.max))
# Offsets are looked up inside this range, where no library overflows. Before it, every zone
# keeps its local mean time.
_SAFE = _FIRST + 2 * MICROSECONDS_A_DAY, _LAST - 2 * MICROSECONDS_A_DAY

# Java's three-letter aliases, which Spark accepts.
_ALIASES = {
    "ACT": "Australia/Darwin",
    "AET": "Australia/Sydney",
    "AGT": "America/Buenos_Aires",
    "ART": "Africa/Cairo",
    "AST": "America/Anchorage",
    "BET": "America/Sao_Paulo",
    "BST": "Asia/Dhaka",
    "CAT": "Africa/Harare",
    "CNT": "America/St_Johns",
    "CST": "America/Chicago",
    "CTT": "Asia/Shanghai",
    "EAT": "Africa/Addis_Ababa",
    "ECT": "Europe/Paris",
    "IET": "America/Indianapolis",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "MIT": "Pacific/Apia",
    "NET": "Asia/Yerevan",
    "NST": "Pacific/Auckland",
    "PLT": "Asia/Karachi",
    "PNT": "America/Phoenix",
    "PRT": "America/Puerto_Rico",
    "PST": "America/Los_Angeles",
    "SST": "Pacific/Guadalcanal",
    "VST": "Asia/Ho_Chi_Minh",
    "EST": "-05:00",
    "MST": "-07:00",
    "HST": "-10:00",
    "Z": "+0",
    "UT": "+0",
    "UTC": "+0",
}
_OFFSET = re.compile(r"(?:GMT|UTC?)?([+-])(\d\d?)(?::?(\d\d?))?(?::?(\d\d))?")


def zone_named(name: str) -> tzinfo:
    name = _ALIASES.get(name, name)
    if offset := _OFFSET.fullmatch(name):
        hours, minutes, seconds = (int(offset[1] + (part or "0")) for part in offset.groups()[1:])
        return timezone(timedelta(hours=hours, minutes=minutes, seconds=seconds))
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError):
        raise InputError(
            f"Python does not know the model's time zone {name!r}. Upgrade the package tzdata."
        ) from None


def as_date(days: int) -> date:
    return as_datetime(days * MICROSECONDS_A_DAY, None).date()


def as_datetime(microseconds: int, zone: tzinfo | None) -> datetime:
    """The moment on the zone's clock. It is clipped to the years 1 to 9999."""
    if zone is None:
        return _EPOCH + _MICROSECOND * min(max(microseconds, _FIRST), _LAST)
    safe = min(max(microseconds, _SAFE[0]), _SAFE[1])
    moment = as_datetime(safe, None).replace(tzinfo=UTC).astimezone(zone)
    if safe == microseconds:
        return moment
    offset = moment.utcoffset() or timedelta()
    return as_datetime(microseconds + offset // _MICROSECOND, None).replace(tzinfo=timezone(offset))


def from_clock(microseconds: Array, zone: tzinfo) -> Array:
    """Moments from a zone's clock. As in Spark, a clock change leaves the older offset."""
    minutes, index = np.unique(microseconds.clip(*_SAFE) // 60_000_000, return_inverse=True)
    clock = pd.DatetimeIndex(minutes.astype("datetime64[m]").astype("datetime64[s]"))
    offsets = [zone.utcoffset(reading) or timedelta() for reading in clock.to_pydatetime()]
    return np.asarray(microseconds - np.array(offsets, "timedelta64[us]").view(np.int64)[index])


def last_microsecond(threshold: float) -> int:
    """The last moment that does not exceed the threshold once it is rounded to a double."""
    whole = math.floor(threshold)
    if abs(whole) < 2**53:
        return whole
    middle = (whole + int(math.nextafter(threshold, math.inf))) // 2
    return middle if float(middle) <= threshold else middle - 1
