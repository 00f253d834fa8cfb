"""Acts as a new user does: runs a command, and if it is refused, does as the message says."""

import shlex

from tests.helpers import parse, run, suggested


def follow(*args, picking=()):
    """How many attempts it took, and the results.

    Where no whole command is given, the user adds those of `picking` that the message offers.
    """
    args, unpicked = [*map(str, args), "--json"], list(picking)
    for attempt in range(1, 5):
        result = run(*args)
        if not result.exit_code:
            assert unpicked == []
            return attempt, parse(result.stdout)["results"]
        picked = [one for one in unpicked if one in result.stderr]
        assert picked or suggested(result), result.stderr
        unpicked = [one for one in unpicked if one not in picked]
        args = [*args, *shlex.split(" ".join(picked))] if picked else suggested(result)[0]
    raise AssertionError(result.stderr)
