"""Generated questions that take several steps to answer. Their labels are computed."""

import itertools
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import TypeVar

from jet_client import choice, noul, score

from .rows import Row, draw

WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
MONTHS = ["March", "April", "May", "June", "July", "August", "September", "October", "November"]
GOODS = ["lamps", "mugs", "chairs", "cables", "towels", "plants", "frames", "baskets"]

T = TypeVar("T")


class Dice:
    """One puzzle's random choices, the same on any Python."""

    def __init__(self, puzzle: int) -> None:
        self._draws = (draw(f"puzzle {puzzle}", roll) for roll in itertools.count())

    def number(self, least: int, most: int) -> int:
        return least + int(next(self._draws) * (most - least + 1))

    def one_of(self, items: Sequence[T]) -> T:
        return items[self.number(0, len(items) - 1)]


def spell(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 3]}"


def deadline(dice: Dice) -> Row:
    delivered = date(2025, dice.number(3, 9), dice.number(10, 28))
    allowed = dice.one_of([14, 21, 30, 45])
    waited = allowed + dice.one_of([-4, -3, -2, 2, 3, 4])
    state = (
        f"Goods may be returned up to {allowed} days after delivery. This order was delivered on "
        f"{spell(delivered)} and returned on {spell(delivered + timedelta(waited))}."
    )
    return Row(state, noul("Was the order returned in time?"), waited <= allowed)


def weekday(dice: Dice) -> Row:
    start, making, shipping = dice.number(0, 6), dice.number(8, 30), dice.number(2, 9)
    state = (
        f"A sofa is ordered on a {WEEKDAYS[start]}. It takes {making} days to make, and then "
        f"{shipping} days to ship. Weekends count as days."
    )
    label = WEEKDAYS[(start + making + shipping) % 7]
    return Row(state, choice("On which day of the week does it arrive?", WEEKDAYS), label)


def budget(dice: Dice) -> Row:
    first = dice.number(0, len(GOODS) - 3)
    items = [(dice.number(2, 7), name, dice.number(6, 29)) for name in GOODS[first : first + 3]]
    total = sum(count * price for count, _, price in items)
    limit = total + dice.one_of([-1, 1]) * dice.number(3, 15)
    listed = ", ".join(f"{count} {name} at ${price} each" for count, name, price in items)
    state = f"The budget is ${limit}. The order: {listed}."
    return Row(state, noul("Is the order over budget?"), total > limit)


def stock(dice: Dice) -> Row:
    held, sold, boxes, size = (
        dice.number(*span) for span in [(60, 190), (17, 58), (2, 6), (6, 24)]
    )
    broken = dice.number(2, 9)
    left = held - sold + boxes * size - broken
    step, place = dice.number(2, 6), dice.number(0, 3)
    options = [str(left + (index - place) * step) for index in range(4)]
    state = (
        f"A shop had {held} {dice.one_of(GOODS)}. It sold {sold}, received {boxes} boxes of "
        f"{size}, and threw away {broken}."
    )
    return Row(state, choice("How many does it have now?", options), str(left))


def approval(dice: Dice) -> Row:
    approvers = ["team lead", "manager", "director"]
    nights, rate, fare = dice.number(2, 5), dice.number(60, 140), dice.number(80, 390)
    is_abroad = dice.one_of([True, False])
    total = nights * rate + fare
    limit = round(total + dice.one_of([-1, 1]) * dice.number(20, 60), -1)
    state = (
        f"A trip that costs less than ${limit} is approved by the team lead, and any other by the "
        "manager. A trip abroad goes one level higher: from team lead to manager, or from manager "
        f"to director. This trip is {'abroad' if is_abroad else 'domestic'}, with {nights} nights "
        f"at ${rate} and a fare of ${fare}."
    )
    label = approvers[(total >= limit) + is_abroad]
    return Row(state, choice("Who approves this trip?", approvers), label)


def points(dice: Dice) -> Row:
    tiers = ["bronze", "silver", "gold"]
    orders, reviews, returns = dice.number(7, 14), dice.number(2, 9), dice.number(2, 4)
    earned, tier = 5 * orders + 3 * reviews - 4 * returns, dice.number(0, 2)
    # Silver spans ten points, and is placed so that each tier is as often right.
    silver = earned + dice.number(2, 8) - 10 * tier
    state = (
        "An order earns 5 points and a review 3. A return costs 4. Silver starts at "
        f"{silver} points and gold at {silver + 10}; fewer is bronze. This member has "
        f"{orders} orders, {reviews} reviews and {returns} returns."
    )
    question = score("Which tier is the member in?", tiers)
    return Row(state, question, (earned >= silver) + (earned >= silver + 10))


def generate() -> Iterator[Row]:
    """Distinct puzzles, of each kind in turn."""
    seen = set()
    dice = map(Dice, itertools.count())
    for kind in itertools.cycle([deadline, weekday, budget, stock, approval, points]):
        row = next(row for row in map(kind, dice) if row.state not in seen)
        seen.add(row.state)
        yield row
