"""How the rows were sampled. A design turns influence into variance, and draws resamples."""

from calibcli.stats.cases import BinaryCases
from calibcli.stats.designs.base import Design as Design
from calibcli.stats.designs.independent import Independent
from calibcli.stats.designs.survey import Survey as Survey


def design_of(cases: BinaryCases) -> Design:
    return Independent(cases) if cases.sampling.is_independent else Survey(cases)
