"""JetClassifier through scikit-learn's own tools."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

from jet_client import Jet, JetClassifier, RequestError, StartError, choice

REFUND, TEAM = "Does the customer ask for a refund?", "Which team should handle this?"
TEXTS = ["I was charged twice", "The app crashes"]


def classifier(question=REFUND, options=None):
    return JetClassifier(question, options, model="smollm2-135m:f16", progress=False)


@pytest.mark.parametrize(
    "check",
    [
        "estimator_cloneable",
        "no_attributes_set_in_init",
        "get_params_invariance",
        "set_params",
        "do_not_raise_errors_in_init_or_set_params",
        "valid_tag_types",
        "mixin_order",
    ],
)
def test_scikit_learns_checks_of_parameters_pass(check):
    getattr(estimator_checks, f"check_{check}")("JetClassifier", classifier())
    assert is_classifier(classifier())


def test_it_learns_in_a_pipeline_under_cross_validation(labelled):
    pipeline = make_pipeline(FunctionTransformer(np.char.strip), classifier())
    scores = cross_val_score(pipeline, *labelled, cv=2, scoring="roc_auc", error_score="raise")
    assert scores.min() > 0.7


@pytest.mark.parametrize("no, yes", [(0, 1), ("no", "Yes"), ("other", "None"), (9, 10)])
def test_any_labels_come_back_as_they_were_given(labelled, no, yes):
    texts, labels = labelled[0], [yes if it else no for it in labelled[1]]
    gaps = pd.Series([None, "", *labels[2:-1], np.nan], dtype=object)
    fitted = classifier().fit(texts, gaps)
    assert fitted.classes_.tolist() == sorted([no, yes])
    assert fitted.learned_.report["questions"][0]["labels"] == 47
    assert fitted.score(texts, labels) > 0.85


def test_a_pickle_answers_alike_elsewhere_and_a_clone_forgets(labelled, tmp_path):
    fitted = classifier().fit(pd.DataFrame({"text": labelled[0]}), labelled[1])
    wanted = fitted.predict_proba(TEXTS)
    assert wanted.shape == (2, 2) and wanted.sum(axis=1) == pytest.approx(1)
    for same in (pl.Series(TEXTS), pl.DataFrame({"text": TEXTS}), np.array(TEXTS)[:, None]):
        assert (fitted.predict_proba(same) == wanted).all()
    assert fitted.predict_proba([]).shape == (0, 2)
    code = f"import pickle, sys; print(pickle.load(sys.stdin.buffer).predict_proba({TEXTS}))"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], input=pickle.dumps(fitted), cwd=tmp_path
    )
    assert printed.decode().strip() == str(wanted)
    with pytest.raises(ValueError, match="fitted on"):
        fitted.predict(pl.DataFrame({"text": TEXTS, "more": TEXTS}))
    with pytest.raises(NotFittedError):
        clone(fitted).predict(TEXTS)
    assert fitted.fit(TEXTS).learned_ is None


def test_with_no_labels_it_is_zero_shot():
    options = {"tech": "Technical support", "billing": None}
    with Jet("smollm2-135m:f16") as jet:
        asked = ({"state": it, "questions": {"q": choice(TEAM, options)}} for it in TEXTS)
        answers = [it["answers"]["q"]["probabilities"] for it in jet.decide_batch(asked)]
    wanted = np.array([[it["billing"], it["tech"]] for it in answers])
    with pytest.warns(match="zero-shot"):
        few = classifier(TEAM, options).fit(TEXTS, ["billing", "tech"])
    for each in (classifier(TEAM, options), classifier(TEAM, options).fit(TEXTS), few):
        assert each.predict_proba(TEXTS) == pytest.approx(wanted, abs=2e-3)
    assert classifier().fit(TEXTS).predict(TEXTS).dtype == bool


@pytest.mark.filterwarnings("ignore:.*zero-shot")
def test_labels_that_scikit_learn_has_numbered_keep_their_meaning():
    options, texts, labels = ["billing", "tech"], TEXTS * 2, ["billing", "tech"] * 2
    found = cross_val_predict(
        classifier(TEAM, options), texts, labels, cv=2, method="predict_proba"
    )
    assert found == pytest.approx(classifier(TEAM, options).predict_proba(texts), abs=2e-3)
    with pytest.raises(ValueError, match="sort"):
        classifier(TEAM, options[::-1]).fit(TEXTS, [0, 1])


def test_what_has_no_right_answer_is_refused():
    with pytest.raises(StartError, match="yes or a no"):
        classifier(TEAM).fit(TEXTS).predict(TEXTS)
    with pytest.raises(RequestError, match="row 1"):
        classifier().fit().predict(["Fine", None])
    with pytest.raises(TypeError, match="list of texts"):
        classifier().fit().predict("One text")
    for labels, words in [
        (["a", "a"], "two classes"),
        ([0.5, 1], "continuous"),
        ([0, 1, 0], "3"),
        (["a", 1], "mix"),
    ]:
        with pytest.raises(ValueError, match=words):
            classifier().fit(TEXTS, labels)
    with pytest.raises(ValueError, match="not among the options"):
        classifier(TEAM, ["a", "b"]).fit(TEXTS, ["a", "c"])
