"""Logistic regression on all-MiniLM-L6-v2 and on TF-IDF, with the draws that Jet is given."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from tokenizers import Tokenizer

from benchmarks.accuracy.rows import Row
from benchmarks.learning import results, tasks
from benchmarks.learning.results import DRAWS, Json

#: sentence-transformers/all-MiniLM-L6-v2, exported so that it needs no PyTorch.
MINILM = "Xenova/all-MiniLM-L6-v2"
#: Its own limit.
MOST_TOKENS = 256
BATCH_ROWS = 32
#: On vectors of length one, scikit-learn's default of 1 hardly leaves the most common label.
INVERSE_PENALTY = 100

Features = Callable[[Sequence[Row], Sequence[Row]], tuple[Any, Any]]


def text(row: Row, name: str) -> str:
    # Only there does the question differ between rows.
    return f"{row.question['instructions']}\n{row.state}" if name == "boolq" else str(row.state)


class MiniLM:
    def __init__(self) -> None:
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
        self.tokenizer.enable_truncation(MOST_TOKENS)
        self.tokenizer.enable_padding()
        self.session = onnxruntime.InferenceSession(hf_hub_download(MINILM, "onnx/model.onnx"))

    def embed(self, texts: Sequence[str]) -> Any:
        vectors = []
        for start in range(0, len(texts), BATCH_ROWS):
            batch = self.tokenizer.encode_batch(list(texts[start : start + BATCH_ROWS]))
            ids = np.array([row.ids for row in batch], np.int64)
            mask = np.array([row.attention_mask for row in batch], np.int64)
            feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            sums = (self.session.run(None, feed)[0] * mask[:, :, None]).sum(axis=1)
            vectors.append(sums / np.linalg.norm(sums, axis=1, keepdims=True))
        return np.concatenate(vectors)


def figures(features: Features, train: Sequence[Row], report: Sequence[Row]) -> Json:
    known, new = features(train, report)
    labels, truth = ([str(row.label) for row in rows] for rows in (train, report))
    answers = labels[:1] * len(truth)
    if len(set(labels)) > 1:
        regression = LogisticRegression(C=INVERSE_PENALTY, max_iter=1000)
        answers = regression.fit(known, labels).predict(new)
    return {
        "accuracy": accuracy_score(truth, answers),
        "balanced_accuracy": balanced_accuracy_score(truth, answers),
    }


def peers(name: str, rows: Sequence[Row], minilm: MiniLM) -> dict[str, Features]:
    texts = [text(row, name) for row in rows]
    vectors = dict(zip(texts, minilm.embed(texts), strict=True))

    def embedded(train: Sequence[Row], report: Sequence[Row]) -> tuple[Any, Any]:
        known, new = ([vectors[text(row, name)] for row in it] for it in (train, report))
        return known, new

    def counted(train: Sequence[Row], report: Sequence[Row]) -> tuple[Any, Any]:
        words = TfidfVectorizer(sublinear_tf=True)
        known = words.fit_transform([text(row, name) for row in train])
        return known, words.transform([text(row, name) for row in report])

    return {"MiniLM": embedded, "TF-IDF": counted}


def main() -> None:
    args = results.arguments(__doc__).parse_args()
    minilm = MiniLM()
    for name in args.tasks:
        task, (pool, report) = tasks.TASKS[name], tasks.load(name, args.data)
        for peer, features in peers(name, pool + report, minilm).items():
            found = {
                str(labels): [
                    figures(features, tasks.drawn(task, pool, labels, number), report)
                    for number in range(DRAWS)
                ]
                for labels in task.labels
            }
            results.save(args.results, "peers", peer, name, found)
        started = time.perf_counter()
        minilm.embed([text(row, name) for row in report])
        seconds = (time.perf_counter() - started) / len(report)
        results.save(args.results, "seconds_a_row", "MiniLM", name, seconds)


if __name__ == "__main__":
    main()
