"""Reads the data files of Stata, SAS and SPSS, through pyreadstat."""

import io
import re
from bisect import bisect_right
from datetime import date, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from warnings import catch_warnings

import pyarrow as pa

from calibcli.base.errors import InputError, Place
from calibcli.inputs.arrays import as_strings, from_bytes
from calibcli.inputs.formats.byte_stream import ENCODING_ADVICE, ByteStream
from calibcli.inputs.raw_table import TEXT, Batch, Piece, RawTable, RowPlaces, WantedTypes, reading


class Package(NamedTuple):
    description: str
    # In pyreadstat.
    function: str
    # The display formats that mark dates and times, of which the library knows few.
    dates: str
    times: str
    # The moment that they count from, and the seconds in one step of a date and of a time.
    epoch: datetime = datetime(1960, 1, 1)
    steps: tuple[float, float] = 86_400, 1

    def seconds_in(self, shown_as: str) -> float | None:
        """The seconds in one step, if the display format is of a date or a time."""
        families = zip((self.dates, self.times), self.steps, strict=True)
        return next((step for family, step in families if re.fullmatch(family, shown_as)), None)


_SAS_DATES = (
    r"(DATE|DAY|DOWNAME|JUL(IAN|DAY)|MONNAME|MONTH|MONYY|YYMON|YEAR|QTRR?|WEEK(DAT[EX]|DAY|[UVW])"
    r"|WORDDAT[EX]|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|([BE]|IS)8601DA|NLDATE\w*"
    r"|EURDF(DD|DE|MY|WDX|WKX))[\d.]*"
)
_SAS_TIMES = (
    r"(DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|([BE]|IS)8601(D[NTXZ]|LX)"
    r"|NLDATM\w*|EURDFDT)[\d.]*"
)
STATA = Package(
    "a Stata file", "read_dta", r"%-?(t?d|t[wmqh]).*", r"%-?t[cC].*", steps=(86_400, 1e-3)
)
SAS = Package("a SAS file", "read_sas7bdat", _SAS_DATES, _SAS_TIMES)
SAS_TRANSPORT = Package("a SAS transport file", "read_xport", _SAS_DATES, _SAS_TIMES)
SPSS = Package(
    "an SPSS file",
    "read_sav",
    r"([AEJS]?DATE|QYR|MOYR|WKYR)\d*",
    r"(DATETIME|YMDHMS)[\d.]*",
    datetime(1582, 10, 14),
    (1, 1),
)
# Stata counts weeks, months, quarters and halves from 1960, so many to the year.
_PER_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}

# Gives each byte as one character. The library's own decoding cuts off what it cannot convert.
_AS_BYTES = "iso-8859-1"
_STATA_IN_UTF8 = (b"<release>118", b"<release>119", b"<release>12")
_TRANSPORT_RECORD_BYTES = 80
# No compression packs rows more tightly.
_MOST_ROWS_PER_BYTE = 1000


def package_table(stream: ByteStream, package: Package, encoding: str | None) -> RawTable:
    if any(release in stream.head for release in _STATA_IN_UTF8):
        encoding = None
    file = _File(stream, package, encoding)
    _, header = file.read(metadataonly=True)
    stored_names, size = header.column_names, header.number_rows or 0
    with reading(package.description, stream.source):
        # The library would set aside memory for them all.
        if size > file.size * _MOST_ROWS_PER_BYTE:
            raise ValueError("it claims more rows than it can hold")
        if not all(stored_names):
            raise ValueError("a column has no name")

    formats = {name: header.original_variable_types.get(name) or "" for name in stored_names}

    def parse(types: WantedTypes) -> Batch:
        wanted = {position: stored_names[position] for position in types}
        has_dates = any(package.seconds_in(formats[name]) for name in wanted.values())
        values, _ = file.read(usecols=list(wanted.values()), disable_datetime_conversion=has_dates)
        with reading(package.description, stream.source):
            columns = {at: file.cells(values[name], formats[name]) for at, name in wanted.items()}
        return Batch(columns, RowPlaces(stream.source, 1, unit="row"))

    names = [name.decode(errors="replace") for name in map(file.utf8, stored_names)]

    def stored() -> pa.Table:
        columns = parse(dict.fromkeys(range(len(names)), TEXT)).columns.values()
        return pa.Table.from_arrays(list(map(as_strings, columns)), names)

    return RawTable(names, iter([Piece(size, parse, stored)]))


class _File:
    def __init__(self, stream: ByteStream, package: Package, encoding: str | None) -> None:
        self._source, self._package, self._encoding = stream.source, package, encoding
        # A transport file does not say what its encoding is.
        self._as_bytes = encoding is not None or package == SAS_TRANSPORT
        content = _whole_transport(stream) if package == SAS_TRANSPORT else stream.seekable_form()
        self._content = content
        self.size = Path(content).stat().st_size if isinstance(content, str) else len(content)

    def read(self, **choices: Any) -> Any:
        """The values by column, and the header."""
        import pyreadstat

        file = self._content if isinstance(self._content, str) else io.BytesIO(self._content)
        encoding = _AS_BYTES if self._as_bytes else None
        read = getattr(pyreadstat, self._package.function)
        with reading(self._package.description, self._source), catch_warnings(action="ignore"):
            try:
                return read(file, encoding=encoding, output_format="dict", **choices)
            except (UnicodeError, pyreadstat.ReadstatError) as error:
                blames_text = re.search("encoding|character set", str(error))
                if isinstance(error, UnicodeError) or blames_text:
                    problem = f"its text is not in the encoding that it states. {ENCODING_ADVICE}"
                    raise InputError("bad_encoding", problem, Place(self._source)) from None
                raise

    def cells(self, values: list[Any], shown_as: str) -> pa.Array:
        if any(isinstance(value, str) for value in values):
            return from_bytes([self.utf8(value or "") for value in values])
        if self._package.seconds_in(shown_as):
            values = [None if one is None else self._moment(one, shown_as) for one in values]
        return pa.array(values)

    def _moment(self, number: float, shown_as: str) -> date:
        if unit := re.match(r"%-?t([wmqh])", shown_as):
            return _stata_period(number, unit[1])
        package = self._package
        moment = package.epoch + timedelta(seconds=number * (package.seconds_in(shown_as) or 0))
        if re.match(r"%-?tC", shown_as):
            return moment - timedelta(seconds=bisect_right(_leap_seconds(), moment))
        return moment.date() if re.fullmatch(package.dates, shown_as) else moment

    def utf8(self, text: str) -> bytes:
        """Stray bytes pass through undecodable, as they do in a text file."""
        if not self._as_bytes:
            return text.encode()
        raw = text.encode(_AS_BYTES)
        if self._encoding is None:
            return raw
        try:
            return raw.decode(self._encoding, "surrogateescape").encode(errors="surrogatepass")
        except UnicodeError:
            problem = f"is not {self._encoding} text. Check --encoding."
            raise InputError("bad_encoding", problem, Place(self._source)) from None


def _stata_period(number: float, unit: str) -> date:
    years, part = divmod(int(number), _PER_YEAR[unit])
    if unit == "w":
        return date(1960 + years, 1, 1) + timedelta(weeks=part)
    return date(1960 + years, 1 + part * 12 // _PER_YEAR[unit], 1)


@cache
def _leap_seconds() -> list[datetime]:
    """The start of each, on the clock of Stata's %tC, which counts them as ordinary seconds."""
    from importlib.resources import files

    table = files("tzdata.zoneinfo").joinpath("leapseconds").read_text(encoding="utf-8")
    days = re.findall(r"(?m)^Leap\s+(\d+)\s+(Jun|Dec)\s", table)
    midnights = (
        datetime(int(year), 7, 1) if month == "Jun" else datetime(int(year) + 1, 1, 1)
        for year, month in days
    )
    return [midnight + timedelta(seconds=earlier) for earlier, midnight in enumerate(midnights)]


def _whole_transport(stream: ByteStream) -> bytes:
    """The format has no count of rows, so the library reads whatever follows the header."""
    content = stream.read()
    if len(content) % _TRANSPORT_RECORD_BYTES:
        problem = "the SAS transport file ends within a record. It may be truncated or damaged."
        raise InputError("damaged_file", problem, Place(stream.source))
    if content.count(b"HEADER RECORD*******MEMB") > 1:
        problem = "holds several SAS data sets. Export the predictions alone."
        raise InputError("unsupported_format", problem, Place(stream.source))
    return content
