"""Fit logistic regression on all-MiniLM-L6-v2 and on TF-IDF, with the draws that Jet is given."""

import time
from argparse import Namespace
from collections.abc import Sequence
from functools import cache
from typing import Any

from . import learning
from .results import Json, Measured
from .runner import Runner
from .tasks.rows import Row

#: sentence-transformers/all-MiniLM-L6-v2, exported so that it needs no PyTorch.
_MINILM = "Xenova/all-MiniLM-L6-v2"
#: Its own limit.
_MOST_TOKENS = 256
_BATCH_ROWS = 32
#: On vectors of length one, scikit-learn's default of 1 hardly leaves the most common label.
_INVERSE_PENALTY = 100

arguments, tables = learning.arguments, learning.tables


@cache
def _minilm() -> tuple[Any, Any]:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(_MINILM, "tokenizer.json"))
    tokenizer.enable_truncation(_MOST_TOKENS)
    tokenizer.enable_padding()
    return tokenizer, onnxruntime.InferenceSession(hf_hub_download(_MINILM, "onnx/model.onnx"))


def _embed(texts: Sequence[str]) -> list[Any]:
    import numpy as np

    (tokenizer, session), vectors = _minilm(), []
    for start in range(0, len(texts), _BATCH_ROWS):
        batch = tokenizer.encode_batch(texts[start : start + _BATCH_ROWS])
        ids = np.array([row.ids for row in batch], np.int64)
        mask = np.array([row.attention_mask for row in batch], np.int64)
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        sums = (session.run(None, feed)[0] * mask[:, :, None]).sum(axis=1)
        vectors += list(sums / np.linalg.norm(sums, axis=1, keepdims=True))
    return vectors


def _texts(task: str, rows: Sequence[Row]) -> list[str]:
    # Only in boolq does the question differ between rows.
    return [f"{it.question['instructions']}\n" * (task == "boolq") + it.state for it in rows]


def _figures(known: Any, train: Sequence[Row], new: Any, report: Sequence[Row]) -> Json:
    from sklearn import linear_model, metrics

    labels, truth = ([str(row.label) for row in rows] for rows in (train, report))
    answers = labels[:1] * len(truth)
    if len(set(labels)) > 1:
        regression = linear_model.LogisticRegression(C=_INVERSE_PENALTY, max_iter=1000)
        answers = regression.fit(known, labels).predict(new)
    return {
        "accuracy": metrics.accuracy_score(truth, answers),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, answers),
    }


def measure(args: Namespace, _: Runner) -> Measured:
    from sklearn.feature_extraction.text import TfidfVectorizer

    _embed(["The first pass loads the model."])
    for key, draws, report in learning.trials(args):
        new, started = _texts(key["task"], report), time.perf_counter()
        vectors, seconds = _embed(new), (time.perf_counter() - started) / len(new)
        embedded, counted = [], []
        for train in draws:
            known, words = _texts(key["task"], train), TfidfVectorizer(sublinear_tf=True)
            embedded.append(_figures(_embed(known), train, vectors, report))
            counted.append(
                _figures(words.fit_transform(known), train, words.transform(new), report)
            )
        yield {"model": "MiniLM"} | key, {"draws": embedded, "seconds_a_row": seconds}
        yield {"model": "TF-IDF"} | key, {"draws": counted}
