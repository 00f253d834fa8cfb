"""Each number in a finding is one of its result, or recounts from the rows; and it has its scope.

Every pattern below checks the numbers that it matches and strikes them out. None may be left.
"""

import re
from decimal import Decimal

import numpy as np
import pytest

from calibcli.base.doubts import DOUBTS
from tests.helpers import parse, run
from tests.sweep.draws import draw
from tests.sweep.test_every_output import SEEDS

N = r"(-?\d[\d,]*(?:\.\d+)?(?:e[+-]\d+)?%?|n/a|inf)"
METRICS = {
    "model accuracy": "multi_accuracy",
    "model log loss": "multi_log_loss",
    "O:E": "oe_ratio",
    "slope": "cal_slope",
    "the slope": "cal_slope",
    "AUC": "auc",
    "Harrell's C": "harrell_c",
    "Brier score": "brier",
    "log loss": "log_loss",
    "net benefit": "net_benefit",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "the false-positive rate": "fpr",
    "the share flagged": "flagged",
    "the share answered": "flagged",
    "the share of right answers given": "sensitivity",
    "the share of wrong answers given": "fpr",
    "the AUC of the confidence": "auc",
    "accuracy": "multi_accuracy",
    "average_precision": "average_precision",
    "cost": "cost",
}
AT_A_THRESHOLD = ("sensitivity", "specificity", "fpr", "flagged", "net_benefit", "cost")
TITLE = f"((?i:{'|'.join(sorted(METRICS, key=len, reverse=True))}))"
METRICS |= {title[0].upper() + title[1:]: name for title, name in METRICS.items()}
HAD = "(?:had the event|had relapse|were of the class|were right)"
SPOKEN = {
    "fpr=0.1": "at 10% false positives",
    "sensitivity=0.9": "at 90% sensitivity",
    "top=0.05": "at 5% flagged",
    "top=20": "at 20 rows flagged",
    "ppv=0.6": "at 60% precision",
    "cost=1:4": "at costs 1:4",
    "youden": "at Youden's threshold",
}
AT = rf"([Aa]t (?:threshold [\d.]*\d|{'|'.join(words[3:] for words in SPOKEN.values())}))"


def assert_reads(text, value):
    """To the digits that it shows."""
    if text in ("n/a", "inf"):
        assert value in (None, "inf")
        return
    shown = Decimal(text.replace(",", "").removesuffix("%")).scaleb(-2 * text.endswith("%"))
    assert abs(float(shown) - value) <= 0.5001 * 10.0 ** shown.as_tuple().exponent, (text, value)


class Checker:
    def __init__(self, drawn, document, result):
        self.drawn, self.document, self.result = drawn, document, result
        self.metrics, self.options = result.get("metrics"), drawn.options

    def at(self, words, result=None):
        """The metrics at the threshold that these words name."""
        result = result or self.result
        for row in result["tables"].get("thresholds", []):
            target = row["target"]
            if (
                words
                and words.lower()
                == (SPOKEN.get(target) or f"at threshold {float(target):g}").lower()
            ):
                return result["metrics"] | row
        assert not words or words.lower() == "at threshold 0.5"
        return result["metrics"]

    def rows(self):
        """With `y`, `p` and the `mass` of each; None for groups that only the reader can form."""
        rows, result = self.drawn.rows, self.result
        chances = rows[["p_x", "p_y", "p_z"]]
        if result.get("class") == "(top)" and "correct" not in self.options:
            rows = rows.assign(
                y=chances.idxmax(axis=1) == "p_" + rows["kind"], p=chances.max(axis=1)
            )
        elif result.get("class") not in (None, "(top)"):
            rows = rows.assign(y=rows["kind"] == result["class"], p=rows[f"p_{result['class']}"])
        else:
            paired = self.drawn.command == "compare" and "unpaired" not in self.options
            column = "old" if result["model"] == "old" else "score"
            is_own = column == "old" and "correct" in self.options
            rows = rows.assign(y=rows["old_ok" if is_own else "label"], p=rows[column])
            rows = rows.dropna(subset=["old", "score"] if paired else ["p"])
        if result["by"] not in (None, "site") or self.options.keys() & {"follow-up", "imputation"}:
            return None
        rows = rows.query(self.options.get("where", "age > 0"))
        rows = rows[rows["site"] == result["group"]] if result["by"] else rows
        copies = rows["k"] if "count" in self.options else 1
        return rows.assign(mass=copies * (rows["w"] if "weight" in self.options else 1.0))

    def interval(self, title, value, level, low, high):
        name = METRICS[title]
        assert_reads(level, 1 - self.document["settings"]["alpha"])
        for text, end in ((value, ""), (low, "_ci_low"), (high, "_ci_high")):
            assert_reads(text, self.metrics[name + end])

    def value(self, title, value):
        assert_reads(value, self.metrics[METRICS[title]])

    def level(self, seen, due):
        assert_reads(seen, self.metrics["prevalence"])
        if self.metrics["oe_ratio"]:
            assert_reads(due, self.metrics["prevalence"] / self.metrics["oe_ratio"])

    def range(self, low, high, only, seen, due, observed, expected):
        if (rows := self.rows()) is None:
            return
        inside = rows["p"].between(float(low), float(high)) if low else None
        rows = rows[inside if low else np.isclose(rows["p"], float(only), rtol=5e-6, atol=0)]
        for share, count, column in ((seen, observed, "y"), (due, expected, "p")):
            assert_reads(share, np.average(rows[column], weights=rows["mass"]))
            if count:
                assert_reads(count, rows[column] @ rows["mass"])

    def others(self, least, most):
        predicted = self.metrics["prevalence"] / self.metrics["oe_ratio"]
        for text, end in ((least, "high"), (most, "low")):
            rest = max(1 - self.metrics[f"oe_ratio_ci_{end}"] * predicted, 0)
            assert_reads(text, rest / (1 - predicted))

    def answers(self, share):
        assert_reads(share, self.metrics["multi_accuracy"])

    def dropout(self, ratio):
        assert_reads(ratio, self.metrics["oe_ratio"])

    def pairs(self, share):
        assert_reads(share, self.metrics[self.finding["metric"]])

    def calls(self, at, threshold, caught, raised):
        found = self.at(at)
        assert_reads(caught, found["sensitivity"])
        assert_reads(raised, 1 - found["specificity"])
        if threshold:
            assert_reads(threshold, found["threshold"])

    def answered(self, at, threshold, share, right):
        assert_reads(share, self.at(at)["flagged"])
        assert_reads(right, self.at(at)["ppv"])
        if threshold:
            assert_reads(threshold, self.at(at)["threshold"])

    def cost(self, cost):
        assert_reads(cost, self.at(re.search(AT, self.text)[1])["cost"])

    def misplaced(self, low, high, share):
        if (rows := self.rows()) is not None:
            rows = rows[(rows["p"] >= float(low)) & (rows["p"] < float(high))]
            assert_reads(share, np.average(rows["y"], weights=rows["mass"]))

    def benefit(self, at, rivals, own, its):
        assert_reads(own, self.at(at)["net_benefit"])
        if its:
            is_all = "everyone" in rivals or "always" in rivals
            assert_reads(its, self.at(at)["net_benefit_all"] if is_all else 0)

    def baseline(self):
        own = self.result
        wanted = own["baseline"] or own["model"], own.get("against", own["group"])
        return next(
            one
            for one in self.document["results"]
            if (one["model"], one["group"]) == wanted
            and all(one.get(key) == own.get(key) for key in ("by", "class"))
        )

    def contest(self, title, at, own, its, p):
        self.both_sides(METRICS[title], at, own, its, p)

    def both_sides(self, name, at, own, its, p):
        assert bool(at) == (name in AT_A_THRESHOLD)
        assert_reads(own, self.at(at)[name])
        assert_reads(its, self.at(at, self.baseline())[name])
        if p:
            assert_reads(p, max(self.at(at)[f"{name}_diff_p"], 1e-16))

    def sole_contest(self, own, its, p):
        """The claim names the only metric, and the evidence does not repeat it."""
        name = self.finding["metric"].removesuffix("_diff")
        at = re.search(AT, self.text)
        self.both_sides(name, at and at[1], own, its, p)

    def scarcity(self, count):
        samples = [self.result, *([self.baseline()] if "_diff" in self.finding["metric"] else [])]
        sizes = (one.get("effective_size", one["metrics"]) for one in samples)
        least = min(one.get("least", min(one["positives"], one["negatives"])) for one in sizes)
        assert int(count) == int(least + 1e-6)
        if "cluster" in self.options and "weight" not in self.options and len(samples) == 1:
            rows = self.rows()
            assert rows is None or int(count) == rows.groupby("y")["unit"].nunique().min()

    def chi_squared(self, p, df):
        name = self.finding["metric"]
        assert_reads(p, max(self.metrics[name], 1e-16))
        assert_reads(df, self.metrics[name.replace("_p_", "_df_")])

    def hosmer_lemeshow(self, p):
        assert_reads(p, max(self.metrics["hl_c_p_external"], 1e-16))

    def textbook(self, p):
        assert_reads(p, max(self.metrics[self.finding["metric"].removesuffix("_external")], 1e-16))

    def groups(self):
        keys = ("model", "class", "by")
        same = [self.result.get(key) for key in keys]
        return {r["group"]: r for r in self.document["results"] if [r.get(k) for k in keys] == same}

    def among(self, tested, of):
        assert 2 <= int(tested) < int(of) == len(self.groups())

    def extremes(self, at, lowest, first, highest, last):
        for text, group in ((lowest, first), (highest, last)):
            assert_reads(text, self.at(at, self.groups()[group])[self.finding["metric"]])

    def segment(self, rows, seen, due):
        assert_reads(rows, self.metrics["n"])
        self.level(seen, due)

    def size(self, rows):
        assert_reads(rows, self.metrics["n"])

    def cost_of_acting(self, at, own, *others):
        assert_reads(own, self.at(at)["cost"])
        alarm, miss = map(float, self.document["settings"]["cost"].split(":"))
        plain = alarm * (1 - self.metrics["prevalence"]), miss * self.metrics["prevalence"]
        for text, value in zip(others, plain if all(others) else [min(plain)], strict=False):
            assert text is None or assert_reads(text, value) is None

    def merged(self, small, of):
        assert (int(small), int(of)) == (len(self.result["merged"]), len(self.groups()))

    def units(self, count):
        assert_reads(count, max(one["groups"] for one in self.result["pooled"].values() if one))

    def pooled(self, title, estimate, level, *more):
        keys = "estimate", "ci_low", "ci_high", "pi_low", "pi_high", "i2"
        for text, key in zip((estimate, *more), keys, strict=True):
            assert_reads(text, self.result["pooled"][METRICS[title]][key])

    def remainder(self, rest, whole):
        assert_reads(whole, self.metrics["n"])
        assert int(rest.replace(",", "")) < self.metrics["n"]

    def within(self, own, of_each_value):
        if not of_each_value and "no stronger segment" not in self.finding["message"]:
            assert_reads(own, self.metrics["auc"])

    def segment_p(self, p):
        assert_reads(p, max(self.metrics["segment_p"], 1e-16))

    def left_out(self, rows):
        assert_reads(rows, self.metrics["n_dropped"])

    def check(self, finding):
        self.finding, text = finding, finding["message"]
        scope = self.scope()
        assert scope in text
        text = re.sub(
            r"(at \S+(?: rows)?) answered", r"\1 flagged", text.replace(scope, ""), flags=re.I
        )
        self.text = text
        if finding["metric"] in AT_A_THRESHOLD:
            assert re.search(AT, text)
        if self.result.get("segment"):
            text = text.replace(self.result["group"], "")
        for pattern, check in PATTERNS:
            for match in re.finditer(pattern, text):
                check(self, *match.groups())
            text = re.sub(pattern, "", text)
        assert not re.search(r"\d", text), finding["message"]

    def scope(self):
        result = self.result if self.metrics else next(iter(self.groups().values()))
        if "correct" in self.options:
            return ""
        if "class" in result:
            return " (top class)" if result["class"] == "(top)" else f" for class {result['class']}"
        if "horizon" not in result:
            return ""
        if "event-name" in self.options:
            return f" for relapse within {result['horizon']:g} days"
        return f" for events by time {result['horizon']:g}"


P = rf"p [=<] {N}"
RATES = rf"{N} {HAD}, {N} were predicted"
RANGE = rf"at (?:\w+ from {N} to {N}|a \w+ of {N})"
PATTERNS = [
    (r"^The groups of \S+|differ (?:slightly )?in how", lambda *_: None),
    (rf"is right on {N} of", Checker.answers),
    (rf"{N} of the {N} groups are too small", Checker.merged),
    (rf"^Pooled over {N} groups of \S+", Checker.units),
    (rf"{TITLE} is {N} \({N} CI {N} to {N}; {N} to {N} in a new group; I² {N}\)", Checker.pooled),
    (rf"may be {N} to {N} times as common", Checker.others),
    # tests/stats/test_clinical.py follows the advice.
    (rf"O:E from {N} to about .*", Checker.dropout),
    (
        r"; in [^;]*, (?:only|there are no|"
        r"\w+ (?:answers )?occur|\w+ rests|with these)[^;]*",
        lambda _: None,
    ),
    (rf"scored from {N} to {N}, {N} .*", Checker.misplaced),
    (rf"the errors cost {N}", Checker.cost),
    (rf"AUC is {N}( within each of its values)?, against [^(]*", Checker.within),
    ("whose AUC is over 0.1 lower", lambda _: None),
    (rf"in the {N} of {N} groups", Checker.among),
    (
        rf"(?:{AT})?:[^:]*?(?:O:E )?runs from {N} \((.*?)\) to {N} \((.*)\), more than",
        Checker.extremes,
    ),
    (
        rf"{RANGE}, {RATES} \((?:{N} observed, {N} expected|weighted)",
        Checker.range,
    ),
    (rf"in {N} rows?, {RATES}", Checker.segment),
    (rf"in the {N} of its {N} rows[^(]*", Checker.remainder),
    (RATES, Checker.level),
    (rf"in {N} rows?, (?=slope|AUC)", Checker.size),
    (rf"{AT}, [a-z ]+: cost a row {N}(?: against {N}(?: and {N})?)?", Checker.cost_of_acting),
    (rf"{TITLE} {N}, {N} CI {N} to {N}", Checker.interval),
    (rf"{TITLE} is {N} \({N} CI {N} to {N}\)", Checker.interval),
    (rf"{AT}, ([a-z ]+): net benefit {N}(?: against {N}(?: and 0)?)?", Checker.benefit),
    (rf"{TITLE}(?: {AT})? is {N} for \w+ and {N} for \w+(?: \({P})?", Checker.contest),
    (rf"(?<=[:;] ){N} for \w+ and {N} for \w+(?: \({P})?", Checker.sole_contest),
    (rf"{TITLE}(?: {AT})? is [a-z ]+ than in a: {N} against {N} \({P}", Checker.contest),
    (rf"{AT}(?: \(threshold {N}\))?: {N} are answered, and {N} of", Checker.answered),
    # What follows "against" is of the rows in no segment, which tests/cli/test_scan.py recounts.
    (rf"{TITLE} {N}(?: against \S+)?", Checker.value),
    (rf"{N} of the time", Checker.pairs),
    (
        rf"{AT}(?: \(threshold {N}\)| \(no score meets it\))?: {N} of [a-z ]+ and {N} of",
        Checker.calls,
    ),
    (r"rests on only \d+ calls?, where 30 are needed", lambda _: None),
    (r"only (\d+)[a-z -]*, where 30 are needed", Checker.scarcity),
    (rf"{P} on {N} df", Checker.chi_squared),
    (rf"Hosmer-Lemeshow test (?:finds \w+ misfit: |\(){P}", Checker.hosmer_lemeshow),
    (rf"G - 2 test \({P}\)", Checker.textbook),
    (rf"\({P}\)", Checker.segment_p),
    (rf"without the {N} rows? left out", Checker.left_out),
    (AT, lambda checker, words: checker.at(words)),
    (r"[\d,]+ segments? tried", lambda _: None),
]


@pytest.mark.parametrize("seed", [seed + 10_000 for seed in SEEDS])
def test_a_finding_cites_its_own_numbers_and_names_its_scope(seed, tmp_path):
    drawn = draw(seed, sizes=(12, 100, 1000, 3000))
    drawn.rows.to_csv(tmp_path / "rows.csv", index=False)
    document = parse(run(drawn.command, tmp_path / "rows.csv", *drawn.flags(), "--json").stdout)
    for result in [*document["results"], *document["summaries"]]:
        for finding in result["findings"]:
            # The overall result of a scan repeats the first finding of each segment.
            is_repeat = finding["code"] == "weak_segment" and result["by"] is None
            # A doubt repeats its note.
            is_repeat |= any(f"({code}): " in finding["message"] for code in DOUBTS)
            if not is_repeat:
                Checker(drawn, document, result).check(finding)
