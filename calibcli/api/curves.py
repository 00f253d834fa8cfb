"""The curves of a result's figures, which are measured only once a figure is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from calibcli.outputs.figures.choice import serving
from calibcli.run.plan import Plan
from calibcli.run.results import Result, Run


@dataclass
class Curves:
    """`carry_out` holds the rows, and runs a plan on them again."""

    carry_out: Callable[[Plan], Run]
    own_bins: bool
    _last: Run | None = field(default=None, init=False)

    def added_to(self, part: Run, panels: Sequence[str] = ()) -> Run:
        """`part` has some or all of the results. Their numbers and findings stay as they are."""
        plan = replace(
            part.plan,
            panels=serving(part.plan, panels, own_bins=self.own_bins),
            # No curve rests on the resamples or the findings.
            settings=replace(part.plan.settings, bootstrap=0),
            wants=part.plan.wants - {"findings"},
        )
        if not part.overall:
            # A group that is drawn alone may be any of them.
            plan = replace(plan, wants=plan.wants | {"curves_of_every_group"})
        if self._last is None or self._last.plan != plan:
            self._last = self.carry_out(plan)
        curves = {_key(result): result.measured.curves for result in self._last.results}
        drawn = {
            _key(one): replace(one, measured=replace(one.measured, curves=curves[_key(one)]))
            for one in part.results
        }
        # Views find the result of a check by identity.
        checks = [replace(check, result=drawn[_key(check.result)]) for check in part.checks]
        return replace(part, entries=list(drawn.values()), checks=checks)


def _key(result: Result) -> tuple[object, ...]:
    return result.model, result.place
