"""Makes the messages of a Python call name keywords, where the command line names flags."""

from collections.abc import Iterator
from contextlib import contextmanager

from calibcli.base.errors import InputError
from calibcli.base.spelling import in_python


@contextmanager
def naming_keywords() -> Iterator[None]:
    with in_python():
        try:
            yield
        except InputError as error:
            # The remedies are spelt only when they are printed, and that is after the call.
            error.reword(" ".join([error.problem, *map(str, error.remedies)]))
            raise
