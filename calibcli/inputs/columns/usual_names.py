"""What the name of a column says about its content, by the habits of common tools."""

import re

# How the columns of two classes end: that of the event, and that of the other.
EVENT_ENDINGS = {"1": "0", "yes": "no", "true": "false", "pos": "neg", "positive": "negative"}


class _Pattern(str):
    """Compiled on first use, which a file with the right names never comes to."""

    def search(self, words: str) -> re.Match[str] | None:
        return re.search(self, words)


def _any_word(words: str) -> _Pattern:
    return _Pattern(rf"(^|_)({words})(_|$)")


# These are for `words_of` a name.
_PRED = "pred|preds|predict|predicted|prediction|predictions"
OUTCOME = _Pattern(
    r"^(y|y_?(true|test|val|valid|obs|actual)|(true|actual|gold|gt|target|observed)_(y|labels?|class)"
    r"|(label|class)_true|labels|actuals?|targets?|(is_)?correct|outcome|observed|obs|truth"
    r"|ground_?truth|gt|gold)$"
)
# Beside such a column, one named "label" may well hold the predicted class.
TRUE_OUTCOME = _Pattern(r"^(y_?true|(true|actual|gold)_(labels?|class)|actual|ground_?truth)$")
# These may name a feature or a predicted class just as well.
PERHAPS_OUTCOME = _any_word(
    "labels?|class|true|target|outcome|event|bad|default|status|pheno|response"
)
CORRECTNESS = _any_word("correct")
PROBABILITY = _any_word(r"(y|pred|log)?prob(s|as?|ability|abilities)?")
PREDICTION = _any_word(rf"y?({_PRED})|[yp]_?hat|fitted|oof|^(p|fit|target)$")
SCORE = _any_word("scores?|risk")
MODEL_SCORE = _Pattern(rf"^(y|{_PRED}|model|decision|anomaly|outlier|oof)_scores?$|^scores$")
CONFIDENCE = _any_word("conf|confidence")
RAW_OUTPUT = _any_word("logits?|raw|margin|odds|decision_function")
# Such columns stand beside a model's predictions, and may well lie between 0 and 1.
DIAGNOSTIC = _any_word("se|sd|std|var|lower|upper|resid|residuals?|cooksd|^hat$|loss|threshold")
NEGATION = _any_word("not|non|no")
DURATION = _any_word("(fu|surv|os|pfs)?time|days|weeks|months|years|duration|tte|follow_?up")
# As mice, SAS, SPSS and Stata number the completed data sets.
IMPUTED_SET = _Pattern(r"^(imp|imputation|mi_m|mj|(imp|imputation)_?(n|no|num|number|id|set))$")
WEIGHT = _Pattern(
    r"^((sample|sampling|samp|case|row|survey|final|design|p|ip)_?)?(weights?|wgt|wt|w)$"
)
_RATE = "rate|fraction|frac|prob|probability|propensity"
RATE = _any_word(_RATE)
SAMPLING_RATE = _Pattern(rf"^((down)?sampl(e|ing)|inclusion|keep)_({_RATE})$")
MODEL = _Pattern(r"^(model|algorithm|classifier|learner)(_(name|id|version))?$")
PERHAPS_MODEL = _Pattern(r"^(variant|version|config|checkpoint|epoch|variable)$")
INVERSE = _any_word("inv|inverse|weights?|wt")
COUNT = _any_word("n|num|counts?|cnt|freq|frequency|size|len|rows|records|total|f_0|^0$")
SPLIT = _any_word("split|set|subset|dataset|partition|train|training")
PERHAPS_SPLIT = _any_word("sample|fold|phase|stage|mode|type|cohort|source|^group$")
FOLD = _Pattern(r"fold|(^|_)oof(_|$)|^(cv|resample)(_(iter|split|id|repeat))?$")
# A bare "training" is as often a feature of people.
TRAINING_FLAG = _Pattern(r"^((is|in)_train(ing)?(_(flag|set))?|train(ing)?_(flag|set)|train)$")
TRAINING = _Pattern(r"^(train(ing)?|derivation)(_(set|data|split|csv|parquet|v_\d+))?$")
TRAINING_FILE = _any_word("train|training")
HELD_OUT = _any_word("test|testing|val|valid|validate|validation|dev|eval|holdout|held_out|oot")
# What a log says of a call to the model: as the name of a column, or as a value.
CALL_STATUS = _Pattern(
    r"^((is|has|was|api|call|model|request|scoring)_)?"
    r"(ok|success|successful|succeeded|scored|errors?|failed|failure|exception|timeout|timed_out)"
    r"(_(code|flag|message|msg|type))?$|^(http_(status|code)|status_code)$"
)
# How strongly each word speaks for a candidate, or for a baseline.
_NEWNESS = {
    **dict.fromkeys(("candidate", "challenger"), 2),
    **dict.fromkeys(("new", "staging", "after", "pr", "head"), 1),
    **dict.fromkeys(("old", "base", "before", "main", "master", "current"), -1),
    **dict.fromkeys(
        ("baseline", "champion", "prod", "production", "previous", "prev", "incumbent"), -2
    ),
}
IDENTIFIER = _any_word("id|ids|iid|uid|uuid|key|row|index|idx|account|file|filename|name")

_PREDICTED_CLASS = (
    rf"(y_)?({_PRED})(_(class|classes|label|labels|y|idx|index))?|y_?(hat|pred)"
    rf"|(class|label)_({_PRED})"
)
_OF_A_JOIN = r"(?i)^\w+\.(?=[a-z])|[_.:](x|y|left|right|\d)$"
_OF_SCORES = (PROBABILITY, PREDICTION, SCORE, CONFIDENCE, RAW_OUTPUT, _Pattern(r"^p_"))


def words_of(name: str) -> str:
    """
    >>> words_of("P (Churn=1)"), words_of("trueLabel"), words_of(".pred_yes"), words_of("p1")
    ('p_churn_1', 'true_label', 'pred_yes', 'p_1')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", "_", name)
    return re.sub(r"[\W_]+", "_", spaced).strip("_").casefold()


def is_telling(name: str) -> bool:
    """Whether it sounds like an outcome or a score."""
    words = words_of(name)
    return any(pattern.search(words) for pattern in (OUTCOME, *_OF_SCORES))


def may_name_an_outcome(name: str) -> bool:
    words = words_of(name)
    is_named = any(pattern.search(words) for pattern in (OUTCOME, PERHAPS_OUTCOME, CORRECTNESS))
    return is_named and not PROBABILITY.search(words)


def names_a_probability(name: str) -> bool:
    words = words_of(name)
    is_named = any(pattern.search(words) for pattern in (PROBABILITY, PREDICTION, SCORE))
    return is_named and not (DIAGNOSTIC.search(words) or re.search("class|label|target", words))


def names_a_class(ending: str) -> bool:
    return ending.isdecimal() or ending in EVENT_ENDINGS or ending in EVENT_ENDINGS.values()


def names_predicted_class(name: str) -> bool:
    """Such a column may hold probabilities all the same, which only its content shows."""
    return re.fullmatch(_PREDICTED_CLASS, words_of(name)) is not None


def names_an_outcome(name: str) -> bool:
    """Also with the table's name or the suffix that a join gives a column which both sides have.

    >>> [names_an_outcome(name) for name in ("label_x", "label.1", "b.target", "label_date")]
    [True, True, True, False]
    """
    words, unjoined = words_of(name), words_of(re.sub(_OF_A_JOIN, "", name.strip()))
    if unjoined != words and (unjoined == "label" or OUTCOME.search(unjoined)):
        return True
    return bool(OUTCOME.search(words))


def seem_swapped(baseline: str, candidate: str, *, is_one_enough: bool = True) -> bool:
    """Whether the words that tell them apart say so: those of both, unless one is enough.

    >>> pairs = ("new", "old"), ("preds", "baseline"), ("new_york", "boston"), ("old", "prod")
    >>> [seem_swapped(*pair) for pair in pairs]
    [True, True, False, False]
    """
    own, its = (set(words_of(name).split("_")) for name in (baseline, candidate))
    first, second = (sum(_NEWNESS.get(word, 0) for word in one) for one in (own - its, its - own))
    return first - second >= 2 if is_one_enough else first > 0 > second


def names_weights(name: str) -> bool:
    """Or their inverse."""
    return any(pattern.search(words_of(name)) for pattern in (WEIGHT, SAMPLING_RATE))


def names_a_part(name: str) -> bool:
    """Whether it may tell apart rows that do not belong together."""
    return any(
        pattern.search(words_of(name)) for pattern in (SPLIT, PERHAPS_SPLIT, MODEL, PERHAPS_MODEL)
    )
