"""Reads the data files of Stata, SAS and SPSS, through pyreadstat."""

import io
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from calibcli.errors import InputError, Place
from calibcli.inputs.arrays import from_bytes
from calibcli.inputs.formats.byte_stream import ENCODING_ADVICE, ByteStream
from calibcli.inputs.raw_table import Batch, Piece, RawTable, RowPlaces, WantedTypes, reading


class Package(NamedTuple):
    description: str
    # In pyreadstat.
    function: str


STATA = Package("a Stata file", "read_dta")
SAS = Package("a SAS file", "read_sas7bdat")
SAS_TRANSPORT = Package("a SAS transport file", "read_xport")
SPSS = Package("an SPSS file", "read_sav")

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

    def parse(types: WantedTypes) -> Batch:
        values, _ = file.read(usecols=[stored_names[position] for position in types])
        with reading(package.description, stream.source):
            columns = {position: file.cells(values[stored_names[position]]) for position in types}
        return Batch(columns, RowPlaces(stream.source, 1, unit="row"))

    names = [name.decode(errors="replace") for name in map(file.utf8, stored_names)]
    return RawTable(names, iter([Piece(size, parse)]))


class _File:
    def __init__(self, stream: ByteStream, package: Package, encoding: str | None) -> None:
        self._source, self._package, self._encoding = stream.source, package, encoding
        # A transport file does not say what its encoding is.
        self._as_bytes = encoding is not None or package == SAS_TRANSPORT
        if package == SAS_TRANSPORT:
            self._content: str | bytes = _whole_transport_file(stream)
        else:
            self._content = stream.seekable_form()
        content = self._content
        self.size = Path(content).stat().st_size if isinstance(content, str) else len(content)

    def read(self, **choices: Any) -> tuple[dict[str, list[Any]], Any]:
        import pyreadstat

        file = self._content if isinstance(self._content, str) else io.BytesIO(self._content)
        encoding = _AS_BYTES if self._as_bytes else None
        read = getattr(pyreadstat, self._package.function)
        with (
            reading(self._package.description, self._source),
            warnings.catch_warnings(action="ignore"),
        ):
            try:
                values, header = read(file, encoding=encoding, output_format="dict", **choices)
            except (UnicodeError, pyreadstat.ReadstatError) as error:
                if (
                    isinstance(error, UnicodeError)
                    or "encoding" in str(error)
                    or "character set" in str(error)
                ):
                    problem = f"its text is not in the encoding that it states. {ENCODING_ADVICE}"
                    raise InputError("bad_encoding", problem, Place(self._source)) from None
                raise
        return values, header

    def cells(self, values: list[Any]) -> pa.Array:
        if any(isinstance(value, str) for value in values):
            return from_bytes([self.utf8(value or "") for value in values])
        return pa.array(values)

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


def _whole_transport_file(stream: ByteStream) -> bytes:
    """The format has no count of rows, so the library reads whatever follows the header."""
    content = stream.read()
    if len(content) % _TRANSPORT_RECORD_BYTES:
        problem = "the SAS transport file ends within a record. It may be truncated or damaged."
        raise InputError("damaged_file", problem, Place(stream.source))
    if content.count(b"HEADER RECORD*******MEMB") > 1:
        problem = "holds several SAS data sets. Export the predictions alone."
        raise InputError("unsupported_format", problem, Place(stream.source))
    return content
