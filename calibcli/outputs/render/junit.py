"""JUnit XML: a test case for each check and for each input that could not be evaluated."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from calibcli.base.text import printable
from calibcli.outputs.views.messages import check_detail
from calibcli.run.phrasing import result_name
from calibcli.run.results import Run

_CHILDREN = {"fail": "failure", "skipped": "skipped", "pass": "system-out"}


def render(run: Run) -> str:
    root = Element("testsuites", name="calibcli")
    suite = SubElement(root, "testsuite", name=f"calibcli {run.job.command.name}")

    def case(model: str, name: str, child: str, text: str) -> None:
        parent = SubElement(suite, "testcase", classname=printable(model), name=printable(name))
        element = SubElement(parent, child)
        element.text = printable(text)
        if child != "system-out":
            element.set("message", element.text)

    for failure in run.failures:
        case(failure.model, f"read {failure.source}", "error", str(failure.error))
    for check in run.checks:
        name = f"{check.rule.text} [{result_name(check.result, with_model=False)}]"
        case(check.result.model, name, _CHILDREN[check.outcome], check_detail(check, run.job))
    # Some CI servers take a report with no cases for a broken one.
    for result in [] if run.job.gate.rules else run.overall:
        case(
            result_name(result), f"read {result.source}", "system-out", f"n = {result.metrics['n']}"
        )
    totals = {"tests": "", "failures": "/failure", "errors": "/error", "skipped": "/skipped"}
    for element in (root, suite):
        for name, child in totals.items():
            element.set(name, str(len(suite.findall(f"testcase{child}"))))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
