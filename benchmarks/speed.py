"""Times calibcli against its peers, and against itself at ten times the size. Prints Markdown.

python -m benchmarks.speed [--runs 5] [RACE...]; `forms`, `growth` and `huge` time calibcli alone.
With --against COMMIT, the only rival is calibcli as it was then.
"""

import argparse
import math

from benchmarks.races import FOLLOW_UP, MILLION, RACES, SCANNED, SURVEY, earlier
from benchmarks.timing import CALIBCLI, data, interleaved, once

# Title: the form and ending of the file, and more arguments.
FORMS = {
    "Plain CSV": ("plain", "csv"),
    "Text ids": ("text-ids", "csv"),
    "Quoted text ids": ("quoted", "csv"),
    "gzip": ("plain", "csv.gz"),
    "Parquet": ("plain", "parquet"),
    "Scores rounded to 3 decimals": ("rounded", "csv"),
    "Semicolons, decimal commas": ("semicolons", "csv"),
    "`--by`, 1,000 groups": ("groups", "csv", "--by", "group"),
}
# Title: the form of the file, the command, and more arguments.
FEATURES = {
    "`report --cluster --weight`": ("survey", "report", *SURVEY),
    "`report --follow-up`": ("follow-up", "report", *FOLLOW_UP),
    "`confusion`, three targets": (
        "plain",
        "confusion",
        *(f"--threshold={t}" for t in ("fpr=1%", "top=1%", "sensitivity=0.9")),
    ),
    "`auc --curve --json`": ("plain", "auc", "--curve", "--json"),
    "`reliability --curve`": ("plain", "reliability", "--curve"),
    "`report --by --meta`, groups of 500": ("small-groups", "report", "--by", "group", "--meta"),
    "`report --by ts:day`": ("features", "report", "--by", "ts:day"),
    "`scan`, four columns": ("features", "scan", *SCANNED),
    "`report --classes`, five": ("classes", "report", "--classes", "p_*"),
}


def race_rows(race, runs, commit):
    ours = [CALIBCLI, *race.ours]
    rivals = {commit: earlier(commit, race.ours)} if commit else race.peers | race.others
    (seconds, peak, _), *theirs = interleaved([ours, *rivals.values()], runs)
    yield f"| {race.title} | **calibcli** | {seconds:.2f} s | {peak:,.0f} MiB | |"
    for name, (their_seconds, their_peak, printed) in zip(rivals, theirs, strict=True):
        if name in race.peers:
            check_agreement(race, name, printed)
        ratio = their_seconds / seconds
        yield f"| | {name} | {their_seconds:.2f} s | {their_peak:,.0f} MiB | {ratio:.2f} |"


def check_agreement(race, peer, printed):
    asked = [CALIBCLI, *(word for word in race.ours if word != "--json"), "--get", race.metric]
    answers = [float(line.split()[-1]) for line in once(asked)[2].splitlines()]
    pairs = zip(map(float, printed.split()), answers, strict=True)
    if not all(math.isclose(*pair, rel_tol=race.tolerance) for pair in pairs):
        raise SystemExit(f"{peer} disagrees on {race.title}: {printed} against {answers}")


def growth_table(heading, smaller, works, runs):
    """`works` gives, by title, the arguments for a number of rows."""
    yield f"\n| {heading} | {smaller:,} rows | {10 * smaller:,} rows | Ratio | Peaks |"
    yield "|---|--:|--:|--:|--:|"
    for title, arguments in works.items():
        commands = [[CALIBCLI, *arguments(rows)] for rows in (smaller, 10 * smaller)]
        (short, low, _), (long, high, _) = interleaved(commands, runs)
        peaks = f"{low:,.0f}, {high:,.0f} MiB"
        yield f"| {title} | {short:.2f} s | {long:.2f} s | {long / short:.1f} | {peaks} |"


def auc_on(form, ending, *more):
    return lambda rows: ["auc", data(rows, form, ending=ending), *more]


def feature(form, command, *more):
    return lambda rows: [command, data(rows, form), *more]


TABLES = {
    "forms": ("`auc` on", MILLION, {title: auc_on(*how) for title, how in FORMS.items()}),
    "growth": ("Work", MILLION // 4, {title: feature(*how) for title, how in FEATURES.items()}),
    "huge": ("`auc` on", 10 * MILLION, {"Plain CSV": auc_on("plain", "csv")}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="RACE", default=[*RACES, "forms", "growth"])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--against", metavar="COMMIT")
    chosen = parser.parse_args()
    if unknown := set(chosen.names) - {*RACES, *TABLES}:
        parser.error(f"no race {unknown}; there are {[*RACES, *TABLES]}")
    print("| Work | Tool | Wall | Peak | Time / calibcli's |\n|---|---|--:|--:|--:|")
    for name in chosen.names:
        if name in RACES:
            rows = race_rows(RACES[name](), chosen.runs, chosen.against)
        else:
            rows = growth_table(*TABLES[name], chosen.runs)
        print(*rows, sep="\n", flush=True)


if __name__ == "__main__":
    main()
