"""Opens a file, stdin or a pipe as plain bytes, decompressing and decoding on the way."""

import codecs
import io
import lzma
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from calibcli.base import progress
from calibcli.base.errors import InputError, Place
from calibcli.inputs.sources import STDIN, regular_size

BLOCK_BYTES = 3 << 19
_HEAD_BYTES = 256
_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    # pzstd starts with a frame that is to be skipped.
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "bz2": rb"BZh[1-9]",
    "lz4": rb"\x04\x22\x4d\x18",
    "xz": rb"\xfd7zXZ\x00",
}
ENCODING_ADVICE = "Name its encoding, such as --encoding cp1252 or --encoding utf-16."


class ByteStream(io.RawIOBase):
    """Bytes whose start can be looked at and still be read, even from a pipe."""

    def __init__(self, source: str, read: Callable[[int], bytes], path: str | None) -> None:
        self.source, self._read, self._path = source, read, path
        self.head = self._unread = read(_HEAD_BYTES)

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            return b"".join(self.chunks())
        taken, self._unread = self._unread[:size], self._unread[size:]
        return taken + self._read(size - len(taken))

    def chunks(self) -> Iterator[bytes]:
        return iter(lambda: self.read(BLOCK_BYTES), b"")

    def seekable_form(self) -> str | bytes:
        """The path of a plain file, or else all the bytes, for formats that jump about."""
        return self._path or self.read()


@contextmanager
def open_stream(path: str) -> Iterator[ByteStream]:
    """Decompresses by content, since stdin has no file ending."""
    with ExitStack() as stack:
        with _failing_as("unreadable_file", path, "cannot be read: {}."):
            file = _opened(path, stack)
        size = regular_size(path)
        advance = stack.enter_context(progress.task(f"Reading {Path(path).name}", size))

        def read(count: int) -> bytes:
            with _failing_as("unreadable_file", path, "cannot be read: {}."):
                data = file.read(count)
            advance(len(data))
            return data

        stream = ByteStream(path, read, None if size is None else path)
        for compression, magic in _COMPRESSIONS.items():
            if re.match(magic, stream.head):
                stream = _decompressed(stream, compression)
                break
        else:
            _refuse_hadoop(stream)
        yield stream


def _opened(path: str, stack: ExitStack) -> BinaryIO:
    if path == STDIN and (sys.stdin is None or sys.stdin.isatty()):
        raise OSError("nothing is piped in")
    return sys.stdin.buffer if path == STDIN else stack.enter_context(Path(path).open("rb"))


def _refuse_hadoop(stream: ByteStream) -> None:
    """Its framings have no mark of their own: a length, or for deflate zlib's two bytes."""
    ending = Path(stream.source).suffix.lower()
    if ending in (".snappy", ".lz4", ".deflate", ".lzo") and re.match(
        rb"\0|x[\x01^\x9c\xda]", stream.head
    ):
        problem = (
            f"is compressed in Hadoop's {ending[1:]} framing, which is not read. Write it with "
            'Spark\'s option("compression", "gzip"), or as Parquet.'
        )
        raise InputError("unsupported_format", problem, Place(stream.source))


class _XzStreams(io.RawIOBase):
    """Unlike `lzma.LZMAFile`, this does not pass over bytes after a stream, which may be rows."""

    def __init__(self, stream: ByteStream) -> None:
        self._stream, self._xz = stream, lzma.LZMADecompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        plain = b""
        while not plain:
            packed = b""
            if self._xz.eof:
                # Streams may be padded with zeros.
                rests = chain([self._xz.unused_data], self._stream.chunks())
                if not (packed := next(filter(None, (one.lstrip(b"\0") for one in rests)), b"")):
                    return 0
                self._xz = lzma.LZMADecompressor()
            elif self._xz.needs_input and not (packed := self._stream.read(BLOCK_BYTES)):
                raise EOFError("it ends in the middle of a stream")
            plain = self._xz.decompress(packed, len(buffer))
        buffer[: len(plain)] = plain
        return len(plain)


def _decompressed(stream: ByteStream, compression: str) -> ByteStream:
    if compression == "xz":
        inflating = io.BufferedReader(_XzStreams(stream))
    else:
        inflating = pa.CompressedInputStream(pa.PythonFile(stream, mode="r"), compression)
    problem = f"the {compression} archive is truncated or damaged ({{}}). Copy or write it again."

    def read(count: int) -> bytes:
        with _failing_as("damaged_file", stream.source, problem):
            return bytes(inflating.read(count))

    return ByteStream(stream.source, read, None)


@contextmanager
def _failing_as(code: str, source: str, problem: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError("missing_file", "no such file. Check the path.", Place(source)) from None
    except (OSError, EOFError, lzma.LZMAError, pa.ArrowInvalid) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise InputError(code, problem.format(reason), Place(source)) from None


def text_chunks(stream: ByteStream, encoding: str | None) -> Iterator[bytes]:
    """The text as UTF-8 bytes, with no byte-order mark and every line end a line feed."""
    chunks = stream.chunks() if encoding is None else _recoded(stream, encoding)
    held = b""
    for number, chunk in enumerate(chunks):
        chunk = held + (chunk if number else chunk.removeprefix(codecs.BOM_UTF8))
        # A carriage return at the cut may be half of a pair.
        held = b"\r" if chunk.endswith(b"\r") else b""
        if b"\r" in chunk:
            chunk = chunk.removesuffix(held).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield chunk


def _recoded(stream: ByteStream, encoding: str) -> Iterator[bytes]:
    # Stray bytes pass through undecodable, so they matter only in a column that is used.
    try:
        for text in codecs.iterdecode(stream.chunks(), encoding, errors="surrogateescape"):
            yield text.encode(errors="surrogatepass")
    except UnicodeError:
        problem = f"is not {encoding} text. Check --encoding."
        raise InputError("bad_encoding", problem, Place(stream.source)) from None
