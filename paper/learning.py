"""The report's figures on learned heads and on tags."""

from statistics import mean

from benchmarks.learning.results import Json
from benchmarks.learning.tables import cell, scores
from benchmarks.learning.tasks import TASKS
from benchmarks.reporting import DEFAULT_MODEL
from paper import latex


def files(learning: Json, daily: Json) -> dict[str, str]:
    """Return the generated files' contents by name."""
    models, peers = learning["accuracy"], learning["peers"]
    columns = [*models.values(), *peers.values()]
    groups = [
        [
            [
                name if index == 0 else "",
                labels,
                *(cell(name, it[name].get(labels)) for it in columns),
            ]
            for index, labels in enumerate(sorted(models[DEFAULT_MODEL][name], key=int))
        ]
        for name in TASKS
    ]
    table = latex.table(
        "Accuracy after learning, as the mean of five draws of labels. Spam has balanced accuracy.",
        "lr" + "c" * len(columns),
        ["task", "labels", *models, *peers],
        groups,
    )

    def with_the_most_labels(found: Json) -> str:
        means = [
            mean(scores(name, found[name][str(task.labels[-1])])) for name, task in TASKS.items()
        ]
        return f"{mean(means):.2f}"

    seconds = learning["seconds_a_row"][DEFAULT_MODEL]["banking77"]
    tags = daily["tags"][DEFAULT_MODEL]
    values = {
        "LearnedTasks": len(TASKS),
        "LearnedAccuracy": with_the_most_labels(models[DEFAULT_MODEL]),
        "EmbeddingAccuracy": with_the_most_labels(peers["MiniLM"]),
        "LearnedSpeedUp": f"{seconds['long list'] / seconds['learned']:.0f}",
        "TagLabels": tags["learned"]["labels"],
        "TagsLearned": f"{tags['learned']['micro_f1']:.2f}",
        "TagsUnlabelled": f"{tags['unlabelled']['micro_f1']:.2f}",
    }
    return {"learning-macros": latex.macros(values), "learning-table": table}
