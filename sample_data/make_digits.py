"""Remakes digits.csv and answers.csv, from out-of-fold probabilities of ten classes."""

from pathlib import Path

import pandas as pd
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import MultinomialNB


def main():
    images, labels = load_digits(return_X_y=True)
    model = LogisticRegression(max_iter=5000)
    chances = cross_val_predict(model, images, labels, cv=5, method="predict_proba")
    rows = pd.DataFrame(chances).add_prefix("p_").assign(label=labels)[::2]
    rows.to_csv(Path(__file__).with_name("digits.csv"), index_label="id", float_format="%.4g")
    of_bayes = cross_val_predict(MultinomialNB(), images, labels, cv=5, method="predict_proba")
    answers = pd.concat(
        pd.DataFrame(
            {"model": name, "right": own.argmax(axis=1) == labels, "confidence": own.max(axis=1)}
        )[::3]
        for name, own in (("bayes", of_bayes), ("logistic", chances))
    )
    answers.to_csv(Path(__file__).with_name("answers.csv"), index_label="id", float_format="%.6g")


if __name__ == "__main__":
    main()
