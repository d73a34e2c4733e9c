"""The training sets that Jet and its peers are given."""

from collections import Counter

from benchmarks.learning import Task, drawn
from benchmarks.tasks.rows import Row

POOL = [Row(f"row {number}", {}, number % 7 // 3) for number in range(70)]


def test_a_draw_is_repeatable_and_differs_from_the_next():
    first, again, second = (drawn(Task([], 70), POOL, 20, number) for number in (0, 0, 1))
    assert first == again != second
    assert len({row.state for row in first}) == 20


def test_a_balanced_draw_has_as_many_of_each_label():
    rows = drawn(Task([], 70, is_balanced=True), POOL, 15, 0)
    assert Counter(row.label for row in rows) == {0: 5, 1: 5, 2: 5}
