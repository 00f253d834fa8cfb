"""What the figures and the page show, read back from what was drawn."""

import base64
import html
import json
import re
import subprocess
import sys
from datetime import date, timedelta
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import dates
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import calibcli
from calibcli.outputs.figures.layout import centred_slots
from tests.helpers import CASES, CLEAN, DESIGNS, SAMPLES, draw, on_terminal, run, write_csv

GBSG = [SAMPLES / "gbsg.csv", "--follow-up", "days", "--horizon", 1825]
MODELS = [SAMPLES / "logistic.csv", SAMPLES / "naive_bayes.csv"]
TITLES = ["ROC curve", "Precision and recall", "Calibration", "Decision curve"]


def marks(drawn, gid):
    return drawn.findobj(lambda artist: artist.get_gid() == gid)


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def titles(figure):
    return [title for axes in figure.axes if (title := axes.get_title("left"))]


def svg_text(content):
    return " ".join(ElementTree.fromstring(content).itertext())


def page(*args):
    return run(*args, "--format", "html").stdout


def rare(n=60_000):
    """About 0.3% events."""
    rng = np.random.default_rng(0)
    scores = 1 / (1 + np.exp(-rng.normal(-7.1, 1.65, n)))
    return (rng.random(n) < scores).astype(int), scores


def days_of(numbers):
    return [str(date(2024, 1, 1) + timedelta(int(number))) for number in numbers]


def test_points_are_groups_of_equal_count():
    labels, scores = draw(1000)
    (points,) = marks(calibcli.evaluate(labels, scores).plot("calibration"), "points")
    tenths = scores.argsort().reshape(10, 100)
    assert points.get_xdata() == pytest.approx(scores[tenths].mean(axis=1))
    assert points.get_ydata() == pytest.approx(labels[tenths].mean(axis=1))


def test_bins_that_were_asked_for_are_drawn_instead():
    labels, scores = draw(1000)
    (points,) = marks(calibcli.evaluate(labels, scores**3, bins=2).plot("calibration"), "points")
    low = scores**3 <= 0.5
    assert points.get_ydata() == pytest.approx([labels[low].mean(), labels[~low].mean()])


def test_few_distinct_scores_get_a_point_each():
    scores, events = [0.01, 0.02, 0.03, 0.04, 0.2, 0.5, 0.9], [1, 0, 2, 3, 5, 9, 20]
    labels = [int(row < count) for count in events for row in range(20)]
    figure = calibcli.evaluate(labels, np.repeat(scores, 20)).plot("calibration")
    (points,) = marks(figure, "points")
    assert points.get_xdata() == pytest.approx(scores)
    assert points.get_ydata() == pytest.approx(np.array(events) / 20)


def test_the_spline_follows_a_known_curve_and_the_corner_has_the_ratio():
    labels, risks = draw(20_000)
    figure = calibcli.evaluate(labels, risks**2).plot("calibration")
    (spline,), (band,) = marks(figure, "spline"), marks(figure, "band")
    assert np.interp([0.09, 0.25, 0.64], *spline.get_data()) == pytest.approx(
        [0.3, 0.5, 0.8], abs=0.03
    )
    outline = band.get_paths()[0]
    assert outline.contains_point((0.25, np.interp(0.25, *spline.get_data())))
    assert not outline.contains_point((0.25, 0.25))
    (corner,) = (text for text in texts(figure) if text.startswith("O:E"))
    assert corner.startswith(f"O:E {labels.sum() / (risks**2).sum():.2f} (")
    assert [line.split()[0] for line in corner.splitlines()] == ["O:E", "Intercept", "Slope"]


def test_rare_risks_spread_over_the_axes():
    labels, scores = rare()
    figure = calibcli.evaluate(labels, scores).plot(["calibration", "decision"])
    (points,), (benefit,) = marks(figure, "points"), marks(figure, "model")
    to_axes = points.axes.transData + points.axes.transAxes.inverted()
    across = to_axes.transform(points.get_xydata())[:, 0]
    assert np.diff(across).min() > 0.02
    assert np.ptp(across) > 0.5
    assert benefit.axes.get_xlim()[0] < 0.001
    thresholds, drawn = benefit.get_data()
    at = thresholds.searchsorted(0.002)
    flagged, odds = scores >= thresholds[at], thresholds[at] / (1 - thresholds[at])
    assert drawn[at] == pytest.approx(np.mean(flagged * (labels - (1 - labels) * odds)))


def test_rare_risks_spread_in_the_terminal_and_get_precision_and_recall(tmp_path):
    labels, scores = rare()
    path = write_csv(tmp_path / "rare.csv", label=labels, score=scores)
    lines = on_terminal("reliability", path).splitlines()
    places = {found.start() for line in lines for found in re.finditer("●", line)}
    assert len(places) >= 7
    assert max(places) - min(places) > 25
    assert f"Precision (dotted: chance, {labels.mean():.2g})" in on_terminal("auc", path)
    assert "Recall" not in on_terminal("auc", CLEAN)


def test_a_risk_range_sets_both_panels_and_says_what_it_leaves_out():
    labels, scores = draw(1000)
    figure = calibcli.evaluate(labels, scores).plot(["calibration", "decision"], (0, 0.2))
    for gid in ("spline", "model"):
        assert marks(figure, gid)[0].axes.get_xlim() == pytest.approx((0, 0.2), abs=0.005)
    assert f"{np.mean(scores > 0.2):.0%} of the risks lie beyond the axis" in texts(figure)


def test_every_period_is_drawn():
    labels, scores = draw(9000)
    day = np.arange(9000) % 90
    result = calibcli.evaluate(labels, scores, by={"ts:day": days_of(day)})
    figure = result.plot("trend")
    x, auc = marks(figure, "trend")[0].get_data()
    assert [str(when.date()) for when in dates.num2date(x)] == days_of(range(90))
    assert auc == pytest.approx(
        [roc_auc_score(labels[day == d], scores[day == d]) for d in day[:90]]
    )
    assert len(marks(figure, "band")) == 3
    assert titles(result.groups["ts:day", "2024-01-02"].plot()) == TITLES


def test_the_forest_has_metafors_pooled_estimate_and_prediction_range():
    (case,) = json.loads((DESIGNS / "expected.json").read_text())["pooled"]
    rows, auc = pd.read_csv(DESIGNS / f"{case['file']}.csv"), case["values"]["auc"]
    result = calibcli.evaluate(rows["label"], rows["score"], by=rows["district"], meta=True)
    axes = result.plot("forest").axes[1]
    (diamond,), (new,) = marks(axes, "pooled"), marks(axes, "new")
    expected = [auc["ci_low"], auc["estimate"], auc["ci_high"]]
    assert diamond.get_xy()[:3, 0] == pytest.approx(expected, rel=1e-4)
    ends = new.get_paths()[0].get_extents().intervalx
    assert ends == pytest.approx([auc["pi_low"], auc["pi_high"]], rel=1e-4)


def test_groups_too_many_to_name_are_all_drawn():
    labels, scores = draw(4000)
    axes = calibcli.evaluate(labels, scores, by=np.arange(4000) % 80).plot("forest").axes[1]
    assert [len(line.get_xdata()) for line in marks(axes, "estimate")] == [1, 80]


def test_a_scan_shows_its_segment_before_and_after_the_fault_began():
    labels, scores = draw(24_000)
    day, site = np.arange(24_000) % 20, np.repeat(list("abc"), 8000)
    scores = np.where((site == "b") & (day >= 12), scores / 2, scores)
    found = calibcli.scan(labels, scores, by={"ts:day": days_of(day), "site": site})
    axes = found.plot("trend").axes[0]
    (fault,), (_, inside) = marks(axes, "fault"), marks(axes, "trend")
    assert dates.num2date(fault.get_xdata()[0]).date() == date(2024, 1, 13)
    cells = [(site == "b") & (day == d) for d in range(20)]
    assert inside.get_ydata() == pytest.approx([labels[c].sum() / scores[c].sum() for c in cells])
    assert "site = b, from 2024-01-13" in texts(found.segments[0].plot("trend"))


def test_classes_share_one_figure_with_a_calibration_plot_each():
    rng = np.random.default_rng(0)
    risks = rng.dirichlet(np.ones(5), 500)
    figure = calibcli.evaluate(rng.multinomial(1, risks).argmax(axis=1), risks, classes=True).plot(
        "calibration"
    )
    assert [axes.get_title("left") for axes in figure.axes] == [
        *(f"class {k}" for k in range(5)),
        "top class",
    ]
    highest = [spline.get_xdata().max() for spline in marks(figure, "spline")]
    assert highest == pytest.approx([*risks.max(axis=0), risks.max()])


def test_every_result_plots_its_own_rows():
    labels, scores = draw(1200)
    group = np.arange(1200) % 12
    both = calibcli.compare(labels, {"a": scores, "b": scores**2}, by=group)
    assert len(marks(both.plot("decision"), "model")) == 2
    figure = both["b"].groups["group", "3"].plot()
    assert isinstance(figure, Figure)
    assert titles(figure) == TITLES
    (spline,) = marks(figure, "spline")
    assert spline.get_xdata().max() == pytest.approx(scores[group == 3].max() ** 2)


def test_a_plot_shows_the_rows_as_they_were_when_evaluated():
    labels, scores = draw(200)
    result, highest = calibcli.evaluate(labels.astype(bool), scores), scores.max()
    scores /= 2
    assert marks(result.plot("calibration"), "spline")[0].get_xdata().max() == pytest.approx(
        highest
    )


def test_evaluating_does_not_load_matplotlib():
    code = "import sys, calibcli; calibcli.evaluate([0, 1], [0.2, 0.7]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "calibcli.api.results" in loaded
    assert "matplotlib" not in loaded


def test_panels_come_alone_and_in_the_order_given(tmp_path):
    run("report", CLEAN, "--panel", "decision", "--panel", "roc", "--plot", tmp_path / "f.svg")
    shown = svg_text((tmp_path / "f.svg").read_bytes())
    assert re.findall("|".join(TITLES), shown) == ["Decision curve", "ROC curve"]


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["auc", CLEAN, "--panel", "calibration"], "only roc, pr"),
        (["report", CLEAN, "--panel", "trend"], "--by ts:day"),
        (["report", CLEAN, "--panel", "forest"], "several models"),
        (["report", CASES / "logits.csv", "--panel", "calibration"], "see --scale"),
        (["report", CLEAN, "--risk-range", "0.5:0.1"], "the lower first"),
        (["auc", CLEAN, "--risk-range", "0:0.1"], "neither is drawn"),
    ],
)
def test_a_panel_that_cannot_be_drawn_is_refused(args, said, tmp_path):
    result = run(*args, "--plot", tmp_path / "f.png")
    assert result.exit_code == 2
    assert said in " ".join(result.stderr.split())
    assert not (tmp_path / "f.png").exists()


def test_a_panel_needs_a_figure():
    assert "add --plot FILE" in run("report", CLEAN, "--panel", "roc").stderr


def test_names_stay_text_and_missing_characters_are_noted(tmp_path):
    labels, scores = draw(100)
    path = write_csv(tmp_path / "p.csv", label=labels, score=scores, g=["東京", r"$\x$ <b>"] * 50)
    args = ["auc", path, "--by", "g", "--panel", "forest", "--plot"]
    assert "The font lacks 東 京" in run(*args, tmp_path / "f.png").stderr
    assert run(*args, tmp_path / "f.svg").stderr == ""
    assert r"g=$\x$ <b>" in svg_text((tmp_path / "f.svg").read_bytes())


def test_the_page_opens_with_the_answer_and_has_each_panel_once():
    shown = page("report", CLEAN)
    order = [shown.index(mark) for mark in ('class="verdict', "</dd>", "<table", "<img")]
    assert order == sorted(order)
    assert re.findall('<img alt="([^"]+)', shown) == TITLES
    assert "assume independent rows" in shown


def test_the_page_has_the_findings_and_checks_of_the_other_formats():
    args = ["compare", *MODELS, "--require", "auc > 0.5", "--panel", "roc"]
    shown = html.unescape(page(*args))
    said = run(*args[:-2]).stdout.replace("\n", " ")
    for words in ("naive_bayes: Predictions are too extreme", "PASS naive_bayes"):
        assert words in said
        assert words in shown


def test_the_methods_follow_the_design():
    shown = page("report", *GBSG, "--panel", "roc")
    assert "allow for the censoring" in shown
    assert not re.search("assume independent rows|DeLong|Hosmer-Lemeshow C", shown)


def test_only_wide_tables_fold_on_a_phone():
    shown = page("report", SAMPLES / "subgroups.csv", "--by", "texture", "--panel", "forest")
    tags = dict(re.findall(r"<h4>([^<]+)</h4>\s*<div[^>]*>(<table[^>]*>)", shown))
    assert "folded" in tags["Discrimination, side by side"]
    assert tags["Discrimination"] == "<table>"


def test_the_page_from_python_has_its_figures():
    labels, scores = draw(200)
    images = re.findall('base64,([^"]+)', calibcli.evaluate(labels, scores).to_html())
    assert len(images) == 4
    assert f"AUC {roc_auc_score(labels, scores):.3f}" in svg_text(base64.b64decode(images[0]))


@pytest.mark.parametrize(("count", "rows", "across"), [(11, 2, 6), (7, 3, 3), (6, 2, 3)])
def test_small_plots_stand_in_centred_rows(count, rows, across):
    figure = Figure()
    boxes = [slot.get_position(figure) for slot in centred_slots(figure, count, rows, across)]
    middle = (figure.subplotpars.left + figure.subplotpars.right) / 2
    assert len({box.bounds for box in boxes}) == count
    levels = {box.y0 for box in boxes}
    assert len(levels) == rows
    for level in levels:
        centres = [(box.x0 + box.x1) / 2 for box in boxes if box.y0 == level]
        assert sum(centres) / len(centres) == pytest.approx(middle)


def test_the_page_has_rates_only_at_a_threshold_that_was_asked_for():
    assert "Rates at" not in page("report", MODELS[0])
    assert "Rates at threshold 0.3" in page("report", MODELS[0], "--threshold", 0.3)
    assert "Rates at threshold 0.5" in page("confusion", MODELS[0])


def test_the_page_of_a_plan_speaks_of_no_rows_and_no_file():
    shown = page("plan", "--prevalence", 0.2, "--auc", 0.75)
    assert "<h1>calibcli plan</h1>" in shown
    assert ": 0 rows" not in shown
    assert f"Made by calibcli {calibcli.__version__}." in shown


def test_a_small_figure_keeps_its_legends_whole():
    figure = calibcli.evaluate(*draw(500)).plot(["calibration", "decision"], size=(8, 4))
    assert figure.get_size_inches().tolist() == [8, 4]
    legends = figure.findobj(Legend)
    assert len(legends) == 2
    assert min(legend.get_window_extent().y0 for legend in legends) >= 0


def test_long_ticks_of_risk_are_slanted():
    spread = calibcli.evaluate(*rare()).plot("calibration", risk_range=(1e-5, 0.5)).axes[1]
    assert {label.get_rotation() for label in spread.get_xticklabels()} == {30}


def test_a_group_has_one_colour_in_every_panel():
    figure = calibcli.evaluate(*draw(3000), by=np.arange(3000) % 5).plot(["roc", "calibration"])
    colours = [spline.get_color() for spline in marks(figure, "spline")]
    assert len(set(colours)) == 6
    assert colours == [line.get_color() for line in figure.axes[0].lines if line.get_lw() == 1.5]


def test_the_forest_explains_no_pooling_that_it_lacks():
    rows = np.arange(600)
    figure = calibcli.evaluate(*draw(600), by=rows % 3, cluster=rows // 6, meta=True).plot("forest")
    assert "undefined" in texts(figure)
    assert not [text for text in texts(figure) if "prediction range" in text]


def test_the_forest_has_sizes_estimates_and_heterogeneity():
    rows = pd.read_csv(DESIGNS / "small_centres.csv")
    result = calibcli.evaluate(rows["label"], rows["score"], by=rows["centre"], meta=True)
    figure = result.plot("forest")
    figure.draw_without_rendering()
    shown = texts(figure)
    small = rows[rows["centre"] < "c4"]
    assert f"{len(small)} / {small['label'].sum()}" in shown
    auc = roc_auc_score(small["label"], small["score"])
    assert any(text.startswith(f"{auc:.2f} (") for text in shown)
    assert sum("I² = " in text for text in shown) == 3


def test_imputations_get_one_curve_with_the_band_of_rubins_rules():
    labels, scores = draw(400)
    sets = [expit(logit(scores) + shift) for shift in np.linspace(-0.3, 0.3, 5)]
    stacked = np.tile(labels, 5), np.concatenate(sets)
    result = calibcli.evaluate(*stacked, imputation=np.arange(5).repeat(400))
    (drawn,) = marks(result.plot("calibration"), "band")
    x, y = drawn.get_paths()[0].vertices.T
    middle = x[np.abs(x - 0.5).argmin()]

    def in_one(own):
        curve = calibcli.evaluate(labels, own, curve=True).tables["calibration_curve"]
        rows = pd.DataFrame(curve)
        ends = "event_rate_ci_low", "event_rate_ci_high"
        return [np.interp(middle, rows["score"], logit(rows[end])) for end in ends]

    lows, highs = np.transpose(list(map(in_one, sets)))
    means, within = (lows + highs) / 2, np.mean(((highs - lows) / 2 / stats.norm.ppf(0.975)) ** 2)
    between = 1.2 * means.var(ddof=1)
    pooled = stats.t(4 * (1 + within / between) ** 2, means.mean(), np.sqrt(within + between))
    # The curves are interpolated between their points.
    assert np.unique(y[x == middle]) == pytest.approx(expit(pooled.interval(0.95)), abs=1e-3)


def test_a_trend_of_many_models_keeps_its_intervals():
    labels, scores = draw(600)
    days = {"ts:day": np.datetime64("2024-01-01") + np.arange(600) % 3}
    models = {str(power): scores**power for power in range(1, 7)}
    result = calibcli.compare(labels, models, by=days)
    lines = marks(result.plot("trend").axes[-1], "band")
    first = result["2"].groups["ts:day", "2024-01-01"]
    assert len(lines) == 5
    ends = lines[0].get_segments()[0][:, 1]
    assert ends == pytest.approx([first.brier_diff_ci_low, first.brier_diff_ci_high])
