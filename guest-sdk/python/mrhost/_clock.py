"""The date and the local time zone of Python in the sandbox, whose C library has neither.

The clock starts in 1970 unless `SOURCE_DATE_EPOCH` sets it, so asking for the date is then an error. `TZ`
takes effect by replacing the functions of `time` and `datetime` that use local time.
"""

import functools
import gc
import io
import os
import re
import struct
import sys
import time
import zoneinfo
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import Any

_HAS_NO_DATE = (
    "the sandbox has no clock, so it does not know the date; set it, as in "
    "`SOURCE_DATE_EPOCH=$(date +%s) mrhost …`, or give it to the job as a parameter"
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_from_timestamp = vars(datetime)["fromtimestamp"]
_timestamp, _astimezone = datetime.timestamp, datetime.astimezone
_gmtime, _asctime, _strftime = time.gmtime, time.asctime, time.strftime
_zone_name = ""


def install() -> None:
    """Replaces the functions that read the date."""
    _set_methods(date, today=classmethod(lambda kind: kind.fromtimestamp(_now())))
    _set_methods(
        datetime,
        now=classmethod(lambda kind, tz=None: kind.fromtimestamp(_now(), tz)),
        utcnow=classmethod(lambda kind: kind.fromtimestamp(_now(), UTC).replace(tzinfo=None)),
    )
    localtime = time.localtime
    _set_functions(
        gmtime=lambda seconds=None: _gmtime(_or_now(seconds)),
        localtime=lambda seconds=None: localtime(_or_now(seconds)),
        asctime=lambda parts=None: _asctime(parts or time.localtime()),
        ctime=lambda seconds=None: _asctime(time.localtime(seconds)),
        strftime=_format,
        tzset=tzset,
    )


def _now() -> float:
    if "SOURCE_DATE_EPOCH" not in os.environ:
        raise RuntimeError(_HAS_NO_DATE)
    return time.time()


def _or_now(seconds: float | None) -> float:
    return _now() if seconds is None else seconds


def _set_functions(**functions: Callable[..., Any]) -> None:
    # Like a built-in function, these do not become methods in a class, as `logging.Formatter` expects.
    vars(time).update({name: staticmethod(function) for name, function in functions.items()})


def _set_methods(kind: type, **methods: Any) -> None:
    """Changes a class of C, which `setattr` refuses. A subclass would not do: C code makes instances too."""
    (members,) = gc.get_referents(kind.__dict__)
    members.update(methods)
    vars(sys)["_clear_internal_caches"]()


def tzset() -> None:
    """Follows `TZ`. Until that names a zone, the functions of C stay, since they are faster."""
    global _zone_name
    name = os.environ.get("TZ", "").removeprefix(":")
    if not _zone_name and name in ("", "UTC"):
        return
    _zone_name = name or "UTC"
    _set_methods(date, fromtimestamp=classmethod(lambda kind, seconds: kind(*_localtime(seconds)[:3])))
    _set_methods(
        datetime, fromtimestamp=classmethod(_local_datetime), timestamp=_seconds, astimezone=_in_zone
    )
    _set_functions(localtime=_localtime, mktime=_mktime)
    # A zone that the sandbox lacks is an error only for a job that uses local time.
    if zone := _find_zone(_zone_name):
        year = _gmtime(max(time.time(), 1.75e9)).tm_year
        seasons = [datetime(year, month, 1, tzinfo=zone) for month in (1, 7)]
        winter, summer = sorted(seasons, key=_offset)
        vars(time).update(
            timezone=-_offset(winter),
            altzone=-_offset(summer),
            daylight=int(_offset(winter) != _offset(summer)),
            tzname=(winter.tzname(), summer.tzname()),
        )


@functools.cache
def _find_zone(name: str) -> tzinfo | None:
    try:
        return zoneinfo.ZoneInfo.no_cache(name.rpartition("/zoneinfo/")[2])
    except (KeyError, ValueError, OSError):
        pass
    # A rule such as `CET-1CEST,M3.5.0,M10.5.0/3` ends a zone's file (RFC 8536), here one with no history.
    empty = b"TZif2" + bytes(15) + struct.pack(">6L", 0, 0, 0, 0, 1, 1) + bytes(7)
    try:
        has_offset = re.match(r"([A-Za-z]{3,}|<.*>)[-+]?\d", name)
        return (
            zoneinfo.ZoneInfo.from_file(io.BytesIO(2 * empty + f"\n{name}\n".encode()))
            if has_offset
            else None
        )
    except ValueError:
        return None


def _zone() -> tzinfo:
    if zone := _find_zone(_zone_name):
        return zone
    raise RuntimeError(f"the sandbox knows no time zone TZ={_zone_name}; name one such as Europe/Berlin")


def _offset(moment: datetime) -> int:
    return (moment.utcoffset() or timedelta()) // timedelta(seconds=1)


def _local_datetime(kind: type[datetime], timestamp: float, tz: tzinfo | None = None) -> datetime:
    moment: datetime = _from_timestamp(kind, timestamp, tz or _zone())
    return moment if tz else moment.replace(tzinfo=None)


def _aware(moment: datetime) -> datetime:
    return moment.replace(tzinfo=_zone()) if moment.utcoffset() is None else moment


def _seconds(moment: datetime) -> float:
    return _timestamp(_aware(moment))


def _in_zone(moment: datetime, tz: tzinfo | None = None) -> datetime:
    if tz:
        return _astimezone(_aware(moment), tz)
    local = _astimezone(_astimezone(_aware(moment), UTC), _zone())
    return local.replace(tzinfo=timezone(timedelta(seconds=_offset(local)), local.tzname() or ""), fold=0)


def _localtime(seconds: float | None = None) -> time.struct_time:
    local = _astimezone(_EPOCH + timedelta(seconds=_or_now(seconds) // 1), _zone())
    return time.struct_time((*local.timetuple(), local.tzname(), _offset(local)))


def _mktime(parts: tuple[int, ...]) -> float:
    year, month, day, hour, minute, second, _, _, is_summer = parts
    # As in C, a field may be out of its range.
    years, month = divmod(month - 1, 12)
    since_first = timedelta(days=day - 1, hours=hour, minutes=minute, seconds=second)
    local = datetime(year + years, month + 1, 1, tzinfo=_zone()) + since_first
    for moment in local, local.replace(fold=1):
        if is_summer < 0 or bool(moment.dst()) == bool(is_summer):
            return _timestamp(moment)
    return _timestamp(local) + (-3600 if is_summer else (local.dst() or timedelta()).total_seconds())


def _format(pattern: str, parts: Any = None) -> str:
    parts = parts or time.localtime()
    if not _zone_name:
        return _strftime(pattern, parts)

    def of_zone(directive: re.Match[str]) -> str:
        if directive[0] == "%s":
            return str(int(_mktime(parts)))
        if directive[0] == "%z":
            offset = getattr(parts, "tm_gmtoff", None) or 0
            return "{}{:02}{:02}".format("-" if offset < 0 else "+", *divmod(abs(offset) // 60, 60))
        if directive[0] == "%Z":
            return getattr(parts, "tm_zone", None) or (time.tzname[parts[8] > 0] if parts[8] >= 0 else "")
        return directive[0]

    return _strftime(re.sub(r"%[%szZ]", of_zone, pattern), parts)
