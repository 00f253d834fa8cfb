"""Picks the reader for a file by its first bytes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

from calibcli.base.errors import InputError, NotPredictionsError, Place
from calibcli.inputs.formats import arrow, stat_packages
from calibcli.inputs.formats.byte_stream import ByteStream, open_stream, text_chunks
from calibcli.inputs.formats.csv.parser import delimited_table
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import RawTable
from calibcli.inputs.roles import Column

_STAT_PACKAGES = {
    rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\x00": stat_packages.STATA,
    rb"\x00{12}\xc2\xea\x81\x60": stat_packages.SAS,
    rb"HEADER RECORD\*{7}LIB(RARY|V8)": stat_packages.SAS_TRANSPORT,
    rb"\$FL[23]@\(#\)": stat_packages.SPSS,
}
# Its first two keys, as written or sorted.
_STORED_RESULT = (
    rb'[^{\w"]*\{\s*("schema_version"\s*:\s*\d+\s*,\s*"calibcli"'
    rb'|"calibcli"\s*:\s*"[^"]*"\s*,\s*"(schema_version|checks)")'
)
_LARGE_FILE_POINTER = rb"version https://(git-lfs|hawser)\.github\.com/spec/"
# The first line is a lone bracket, or an object that breaks off after a comma or a bracket.
_INDENTED_JSON = rb'\s*([{\[]|\{\s*".*([{\[]|[^}\s],))[ \t\r]*\n'
_ARFF_HEADER_BYTES = 1 << 14
_NOT_READ = {
    rb"FEA1.*\x00": "a Feather file of version 1",
    rb"Obj\x01": "an Avro file",
    rb"SQLite format 3\x00": "an SQLite database",
    rb".{8}DUCK.*\x00": "a DuckDB database",
    rb"\x93NUMPY": "a NumPy file",
    rb"\x89HDF": "an HDF5 file",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"RD[XA][23]\n|X\n\x00\x00\x00": "an R data file",
    rb"7z\xbc\xaf": "a 7z archive",
    rb"%PDF-": "a PDF document",
}


@contextmanager
def open_table(path: str, columns: Sequence[Column], options: ReadOptions) -> Iterator[RawTable]:
    with open_stream(path) as stream:
        yield _binary_table(stream, columns, options) or _text_table(stream, columns, options)


def _binary_table(
    stream: ByteStream, columns: Sequence[Column], options: ReadOptions
) -> RawTable | None:
    def starts(magic: bytes) -> bool:
        return re.match(magic, stream.head, re.DOTALL) is not None

    if starts(rb"PAR1\x15"):
        return arrow.parquet_table(stream)
    for magic, (kind, load) in arrow.LOADED_WHOLE.items():
        if starts(magic):
            return arrow.loaded_table(stream, kind, load)
    if starts(rb"PK\x03\x04|\xd0\xcf\x11\xe0"):
        from calibcli.inputs.formats.workbooks.choice import workbook_table

        return workbook_table(stream, columns, options)
    for magic, package in _STAT_PACKAGES.items():
        if starts(magic):
            return stat_packages.package_table(stream, package, options.encoding)
    for magic, kind in _NOT_READ.items():
        if starts(magic):
            raise _not_read(kind, stream)
    return None


def _not_read(kind: str, stream: ByteStream) -> InputError:
    problem = f"is {kind}, which is not read. Save the table as CSV or Parquet."
    return InputError("unsupported_format", problem, Place(stream.source))


def _text_table(stream: ByteStream, columns: Sequence[Column], options: ReadOptions) -> RawTable:
    # Without the zero bytes of UTF-16, which json.loads reads by itself.
    if re.match(_STORED_RESULT, stream.head.replace(b"\0", b"")):
        problem = "is a stored result, not predictions. It can only be the first file of compare."
        error = NotPredictionsError("stored_result", problem, Place(stream.source))
        error.content = stream.read()
        raise error
    chunks = text_chunks(stream, options.encoding)
    first = next(chunks, b"")
    chunks = chain([first], chunks)
    if re.match(_LARGE_FILE_POINTER, first):
        problem = "is a Git LFS pointer, not the file that it stands for. Run `git lfs pull`."
        raise InputError("unsupported_format", problem, Place(stream.source))
    if re.match(rb"\s*\[\s*\{", first):
        problem = "is a JSON array. Write JSON Lines instead, or pipe it through `jq -c '.[]'`."
        raise InputError("unsupported_format", problem, Place(stream.source))
    if re.match(_INDENTED_JSON, first):
        problem = (
            "is indented JSON, but JSON Lines has the whole object of each row on one line. If "
            "each object is a row, pipe it through `jq -c .`; if the rows are a list of objects "
            "under a key, through `jq -c '.KEY[]'`."
        )
        raise InputError("unsupported_format", problem, Place(stream.source))
    # Also under a comment, which that reader then names as the fault.
    if re.match(rb'\s*(?:[#/`].*\n)?\{\s*["}]', first):
        from calibcli.inputs.formats.json_lines import json_lines_table

        return json_lines_table(chunks, source=stream.source)
    if re.search(rb"(?ims)^@relation\s.*?^@attribute\s", first[:_ARFF_HEADER_BYTES]):
        raise _not_read("an ARFF file", stream)
    return delimited_table(chunks, columns, source=stream.source, options=options)
