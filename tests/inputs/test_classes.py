"""Several classes, confidences and a label for each score, against scipy and scikit-learn."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.special import log_softmax, softmax
from sklearn.metrics import brier_score_loss, roc_auc_score

import calibcli
from calibcli.base.errors import InputError, UsageError
from calibcli.inputs.in_memory import read_models
from calibcli.inputs.loader import Loader
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.sources import find_sources
from calibcli.stats.cases import TOP
from tests.helpers import metrics, note_codes, refusal, run, run_json, write_csv
from tests.inputs.reading import binary, codes, failure, read, saved

TREES = np.array(["oak", "elm", "ash"])
LOGITS = np.random.default_rng(0).normal(size=(60, 3))
SHARES = softmax(LOGITS, axis=1)
TRUTH = (LOGITS + np.random.default_rng(1).gumbel(size=(60, 3))).argmax(axis=1)
WIDE = pd.DataFrame(SHARES, columns=[f"p_{tree}" for tree in TREES]).assign(label=TREES[TRUTH])


def models(*paths, **options):
    sources = find_sources(list(map(str, paths)), pool=False)
    return binary(Loader(ReadOptions(**options), sources).paired(sources))


def assert_are_the_trees(found, names=TREES):
    assert [one.question.outcome_class for one in found] == [*names, TOP]
    labels = [*(index == TRUTH for index in range(3)), SHARES.argmax(axis=1) == TRUTH]
    for one, events, scores in zip(found, labels, [*SHARES.T, SHARES.max(axis=1)], strict=True):
        assert (one.labels.tolist(), one.scale) == (events.tolist(), "probability")
        assert one.scores == pytest.approx(scores, abs=1e-11)


def write(frame, path):
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in frame.to_dict("records")))
    else:
        getattr(frame, f"to_{path.suffix[1:]}")(path, index=False)
    return path


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_columns_vectors_and_objects_give_the_same(kind, tmp_path, block_size):
    objects = [dict(zip(TREES.tolist(), row, strict=True)) for row in SHARES.tolist()]
    frame = WIDE.assign(index=TRUTH, vector=SHARES.tolist(), object=objects)
    if kind == "parquet":
        # Older versions of Arrow would sort the fields by name.
        struct = pa.struct([(name, pa.float64()) for name in TREES.tolist()])
        path = tmp_path / "data.parquet"
        table = pa.Table.from_pandas(frame.drop(columns="object"))
        pq.write_table(table.append_column("object", pa.array(objects, struct)), path)
    else:
        path = write(frame, tmp_path / f"data.{kind}")
    for classes in ("p_*", "object", "object.*"):
        assert_are_the_trees(models(path, classes=(classes,)))
    assert_are_the_trees(models(path, classes=("vector",), label="index"), "012")


@pytest.mark.parametrize(
    ("scale", "scores"),
    [("softmax", LOGITS), ("log", log_softmax(LOGITS, axis=1)), ("percent", 100 * SHARES)],
)
def test_scales_of_classes(scale, scores, tmp_path):
    path = write(pd.DataFrame(scores, columns=TREES).assign(label=WIDE.label), tmp_path / "a.csv")
    assert_are_the_trees(models(path, classes=("*",), scale=(scale,)))
    (remedy,) = failure(path, classes=("*",)).remedies
    assert_are_the_trees(models(path, classes=("*",), scale=remedy.add[0][1:]))


@pytest.mark.parametrize("score", ["vector[1]", "logit_1", "object.elm"])
def test_softmax_of_one_class(score, tmp_path):
    frame = pd.DataFrame(LOGITS).add_prefix("logit_").assign(label=TRUTH == 1)
    frame["vector"] = LOGITS.tolist()
    frame["object"] = [dict(zip(TREES.tolist(), row, strict=True)) for row in LOGITS.tolist()]
    path = write(frame, tmp_path / "a.jsonl")
    found = metrics("report", path, "--score", score, "--scale", "softmax")
    assert found["brier"] == pytest.approx(brier_score_loss(TRUTH == 1, SHARES[:, 1]))
    assert found["auc"] == pytest.approx(roc_auc_score(TRUTH == 1, SHARES[:, 1]))
    if score != "object.elm":
        assert "doubtful_scale" in note_codes("auc", path, "--score", score, "--scale", "logit")


def test_a_map_of_softmax_is_not_applied_to_a_bare_logit(tmp_path):
    path = write(pd.DataFrame({"label": TRUTH == 1, "z": LOGITS.tolist()}), tmp_path / "a.jsonl")
    command, softmax = ["recalibrate", path, "--score", "z[1]"], ["--scale", "softmax"]
    fitted = run(*command, *softmax, "--fit", path, "--save", tmp_path / "map.json")
    assert run(*command, *softmax, "--map", tmp_path / "map.json").stdout == fitted.stdout != ""
    assert run(*command, "--map", tmp_path / "map.json").exit_code == 3


def test_a_pattern_leaves_out_the_predicted_class_and_the_label(tmp_path):
    frame = WIDE.rename(
        columns=lambda name: name.replace("p_", ".pred_").replace("label", ".pred_y0")
    )
    path = write(frame.assign(**{".pred_class": "oak"}), tmp_path / "a.csv")
    assert_are_the_trees(models(path, classes=(".pred_*",), label=".pred_y0"))


def test_a_pattern_that_takes_in_another_column_is_refused(tmp_path):
    path = write(WIDE.assign(p_max=SHARES.max(axis=1)), tmp_path / "a.csv")
    assert '"p_max"' in failure(path, classes=("p_*",)).problem


def test_shares_that_do_not_add_up_and_ties_get_notes(tmp_path):
    path = saved(tmp_path, "label,p0,p1,p2\n0,.4,.4,.2\n1,.1,.2,.3\n2,.3,.3,.4\n")
    top = models(path, classes=("p*",))[-1]
    assert (codes(top), top.labels.tolist()) == (
        ["classes_do_not_sum", "tied_classes"],
        [True, False, True],
    )


@pytest.mark.parametrize(
    ("row", "named"),
    [("3,[.1 .2 .7]", '"3"'), ("2,[.1 .9]", "2 scores"), ("1,[.1 x .7]", '"x"'), ("1,", "missing")],
)
def test_a_bad_row_of_classes_is_refused_with_its_line(row, named, tmp_path, block_size):
    path = saved(tmp_path, "label,p\n" + "0,[.5 .2 .3]\n" * 9 + row)
    error = failure(path, classes=("p",))
    assert (error.place.number, named in str(error)) == (11, True)


def test_a_gap_in_one_class_drops_the_row_from_all(tmp_path):
    path = saved(tmp_path, "label,p0,p1,p2,g\n0,.5,.3,.2,a\n1,.1,,.3,b\n2,.3,.3,.4,b\n")
    for one in models(path, classes=("p*",), drop_missing=True, by=("g",)):
        assert (len(one.scores), one.dropped["g", "b"]) == (2, 1)


def test_compared_models_are_paired_by_id_and_by_class(tmp_path):
    first = write(WIDE.assign(id=range(60)), tmp_path / "a.csv")
    second = write(WIDE.assign(id=range(60)).iloc[::-1, ::-1], tmp_path / "b.csv")
    found = models(first, second, classes=("p_*",))
    assert [one.model for one in found] == ["a"] * 4 + ["b"] * 4
    assert_are_the_trees(found[4:])
    write(WIDE.assign(id=range(60), p_fir=0), second)
    with pytest.raises(InputError, match="same classes"):
        models(first, second, classes=("p_*",))


@pytest.mark.parametrize(
    "clash", [{"score": ("p",)}, {"positive": "a"}, {"predicted": ("p",)}, {"follow_up": "t"}]
)
def test_options_that_need_one_event_do_not_go_with_classes(clash):
    with pytest.raises(UsageError, match="--classes"):
        ReadOptions(classes=("p_*",), **clash)


def test_confidence_becomes_the_probability_of_the_event(tmp_path):
    path = saved(tmp_path, "label,guess,score\nyes,Yes,.8\nyes,no,.9\nno,no,.7\n")
    model = read(path, predicted=("guess",))
    assert (model.labels.tolist(), model.scores.tolist()) == ([True, True, False], [0.8, 0.1, 0.3])
    assert read(path, predicted=("guess",), positive="no").scores.tolist() == [0.2, 0.9, 0.7]


def test_confidence_among_more_classes_judges_the_top_one(tmp_path):
    frame = WIDE.assign(guess=TREES[SHARES.argmax(axis=1)], score=SHARES.max(axis=1))
    model = read(write(frame, tmp_path / "a.csv"), predicted=("guess",))
    assert (model.question.outcome_class, model.labels.tolist()) == (
        TOP,
        list(frame.guess == frame.label),
    )
    assert "--positive" in failure(tmp_path / "a.csv", predicted=("guess",), positive="oak").problem


def test_each_joined_model_keeps_its_own_predicted_classes(tmp_path):
    first = saved(tmp_path, "id,label,guess,score\n1,1,1,.8\n2,0,0,.9\n", "a.csv")
    second = saved(tmp_path, "id,label,guess,score\n2,0,1,.6\n1,1,0,.7\n", "b.csv")
    found = models(first, second, predicted=("guess",))
    assert [one.scores.tolist() for one in found] == [[0.8, 0.1], [0.3, 0.6]]


@pytest.mark.parametrize(
    ("rows", "named"),
    [
        ("1,1,.8\n0,0,.2\n", "no confidence"),
        ("1,1,.8\n0,O,.9\n0,0,.9\n", '"o"'),
        ("a,0,.8\nb,1,.9\nc,2,.9\n", "spelt the same"),
        ("1,1,80\n0,0,90\n", "--scale percent"),
    ],
)
def test_what_is_no_confidence_in_a_label_is_refused(rows, named, tmp_path):
    assert named in str(
        failure(saved(tmp_path, f"label,guess,score\n{rows}"), predicted=("guess",))
    )


def test_a_gap_in_one_label_leaves_the_other_score_whole(tmp_path):
    path = write_csv(tmp_path / "a.csv", a=[0, 1, ""], b=[1, 0, 0], p=[0.1, 0.2, 0.3], q=[0.1] * 3)
    pairs = ["--label", "a", "--score", "p", "--label", "b", "--score", "q"]
    assert refusal("auc", path, *pairs)["column"] == "a"
    assert [metrics("auc", path, *pairs, "--drop-missing", index=i)["n"] for i in (0, 1)] == [2, 3]
    assert run("compare", path, *pairs).exit_code == run("auc", path, *pairs[:-2]).exit_code == 2


@pytest.mark.parametrize(
    ("scores", "classes"),
    [
        (SHARES, TREES),
        (SHARES.tolist(), list(TREES)),
        (WIDE.iloc[:, :3], TREES),
        (pd.DataFrame(SHARES, columns=TREES), sorted(TREES)),
        (dict(zip(TREES, SHARES.T, strict=True)), True),
    ],
)
def test_classes_in_memory(scores, classes):
    assert_are_the_trees(binary(read_models(TREES[TRUTH], {"m": scores}, classes=classes)[0]))


def test_predicted_in_memory():
    scores, predicted = {"a": [0.8, 0.9], "b": [0.7, 0.6]}, {"b": [0, 1], "a": [1, 0]}
    found = binary(read_models([1, 0], scores, predicted=predicted)[0])
    assert [one.scores.tolist() for one in found] == [[0.8, 0.1], [0.3, 0.6]]


def by_class(results):
    return {result["class"]: result["metrics"] for result in results}


QUESTIONS = {tree: (index == TRUTH, SHARES[:, index]) for index, tree in enumerate(TREES)} | {
    TOP: (SHARES.argmax(axis=1) == TRUTH, SHARES.max(axis=1))
}
WEIGHTS, SITES = np.arange(60) % 3 + 1, np.arange(60) % 2


@pytest.fixture
def forest(tmp_path):
    frame = WIDE.assign(id=range(60), w=WEIGHTS, site=SITES, plot=np.arange(60) // 3)
    return write(frame, tmp_path / "forest.csv")


@pytest.mark.parametrize("design", ["--weight", "--count"])
def test_classes_under_a_design(design, forest):
    document = run_json("report", forest, "--classes", "p_*", design, "w")
    aucs = {k: roc_auc_score(*own, sample_weight=WEIGHTS) for k, own in QUESTIONS.items()}
    assert {k: own["auc"] for k, own in by_class(document["results"]).items()} == pytest.approx(
        aucs
    )
    (summary,) = document["summaries"]
    assert summary["mean"]["auc"] == pytest.approx(np.mean([aucs[tree] for tree in TREES]))


def test_a_class_in_clusters_is_that_class_alone(forest, tmp_path):
    alone = write_csv(
        tmp_path / "a.csv", label=TRUTH == 1, score=SHARES[:, 1], plot=np.arange(60) // 3
    )
    found = metrics("auc", forest, "--classes", "p_*", "--cluster", "plot", index=1)
    assert found == pytest.approx(metrics("auc", alone, "--cluster", "plot"))


def test_classes_by_group(forest):
    results = run_json("auc", forest, "--classes", "p_*", "--by", "site")["results"]
    found = by_class(result for result in results if result["group"] == "1")
    assert {name: own["auc"] for name, own in found.items()} == pytest.approx(
        {name: roc_auc_score(y[1::2], p[1::2]) for name, (y, p) in QUESTIONS.items()}
    )


def test_a_gate_checks_every_class(forest):
    aucs = {name: roc_auc_score(*own) for name, own in QUESTIONS.items()}
    rule = f"auc > {np.median(list(aucs.values()))}"
    checks = run_json("auc", forest, "--classes", "p_*", "--require", rule, code=1)["checks"]
    failed = {check["class"] for check in checks if check["outcome"] == "fail"}
    assert (len(checks), failed) == (4, set(sorted(aucs, key=aucs.get)[:2]))


@pytest.mark.parametrize("unpaired", [False, True])
def test_compare_class_by_class(unpaired, forest, tmp_path):
    other = softmax(LOGITS + np.random.default_rng(2).normal(size=(60, 3)), axis=1)
    frame = pd.DataFrame(other, columns=WIDE.columns[:3]).assign(id=range(60), label=WIDE.label)
    path = write(frame[::-1], tmp_path / "other.csv")
    flags = ["--classes", "p_*", *(["--unpaired"] if unpaired else [])]
    found = by_class(run_json("compare", forest, path, *flags)["results"][4:])
    ours = calibcli.compare(WIDE.label, {"a": SHARES, "b": other}, classes=TREES, unpaired=unpaired)
    for index, tree in enumerate(TREES):
        expected = roc_auc_score(index == TRUTH, other[:, index]) - roc_auc_score(*QUESTIONS[tree])
        assert found[tree]["auc_diff"] == pytest.approx(expected)
        assert ours["b"].classes[tree].metrics == pytest.approx(found[tree])


def test_classes_and_confidence_in_python():
    result = calibcli.evaluate(WIDE.label, SHARES, classes=TREES, by=SITES, require="n > 0")
    assert {name: own.brier for name, own in result.classes.items()} == pytest.approx(
        {name: brier_score_loss(*own) for name, own in QUESTIONS.items()}
    )
    assert (result.passed, len(result.checks)) == (True, 12)
    top = calibcli.evaluate(WIDE.label, SHARES.max(axis=1), predicted=TREES[SHARES.argmax(axis=1)])
    assert top.auc == result.auc == pytest.approx(roc_auc_score(*QUESTIONS[TOP]))


def test_a_confidence_read_as_percent_that_is_already_a_probability_is_doubted(tmp_path):
    frame = pd.DataFrame({"label": TREES[TRUTH], "said": TREES[SHARES.argmax(axis=1)]})
    path = write(frame.assign(score=SHARES.max(axis=1)), tmp_path / "a.csv")
    args = "report", path, "--predicted", "said"
    assert "doubtful_scale" in run(*args, "--scale", "percent", "--json").stdout
    assert "doubtful_scale" not in run(*args, "--json").stdout


@pytest.mark.parametrize("named", [(), ("--positive", "relapse")])
def test_no_word_among_three_is_taken_for_the_competing_event(named, tmp_path):
    labels = ["censored"] * 3 + ["relapse"] * 2 + ["death"] * 5
    frame = pd.DataFrame({"label": labels, "score": np.linspace(0.1, 0.9, 10), "years": 3})
    path = write(frame, tmp_path / "a.csv")
    message = run("report", path, "--follow-up", "years", "--horizon", "5", *named).stderr
    assert "--competing LABEL" in " ".join(message.split())
    assert "--missing" not in message
    assert ("--positive LABEL" in " ".join(message.split())) == (not named)
