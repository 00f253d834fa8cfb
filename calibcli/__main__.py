"""The process. It imports next to nothing until Ctrl-C can be answered without a traceback."""

import os
import signal
import sys
from contextlib import suppress


def run() -> None:
    interrupt = signal.getsignal(signal.SIGINT)
    if interrupt is signal.default_int_handler:
        # There is nothing to tidy up yet.
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    # BLAS threads cost start-up time, gain nothing on our short vectors, and change last digits.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"

    from calibcli.base.parallel import tune_memory

    tune_memory()

    from calibcli.cli.exit_codes import unwinding_on_signals
    from calibcli.cli.main import cli

    try:
        with unwinding_on_signals():
            cli.main(prog_name="calibcli", windows_expand_args=False)
    except SystemExit as ending:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError):
                stream.flush()
        # Freeing every result and module one by one would add a twentieth to a run.
        os._exit(ending.code if isinstance(ending.code, int) else 1)


if __name__ == "__main__":
    run()
