"""Where a command that writes a prediction file sends it."""

from collections.abc import Iterable

from calibcli.base.errors import UsageError
from calibcli.cli.console import emit
from calibcli.cli.options import FILE, own
from calibcli.outputs.files import check_targets, write_file

OUTPUT = own("-o --output", "Write the CSV here, not to stdout.", type=FILE, metavar="FILE")


def send(chunks: Iterable[bytes], target: str | None) -> None:
    if target is None:
        emit(chunks)
    else:
        write_file(target, chunks)


def checked(
    target: str | None, inputs: list[str], endings: tuple[str, ...] = (".csv",)
) -> str | None:
    """The path to write to, or None for stdout."""
    if target is None or target == "-":
        return None
    # Any other ending would promise a format that the file does not have.
    if not target.lower().endswith(endings) and "." in target.rpartition("/")[2].lstrip("."):
        raise UsageError(f"-o {target}: this command writes only {' or '.join(endings)} files.")
    check_targets([target], inputs)
    return target
