"""Rounding a table of money to cents, so that it still adds up."""

from collections.abc import Sequence
from fractions import Fraction
from math import floor

# A share or a scaled price is rounded far below this, and must not tip an exact half cent.
EXACT_DECIMALS = 18


def in_cents(rows: Sequence[Sequence[Fraction]]) -> list[list[int]]:
    """Rounds every amount up or down. Each row's sum is within a cent, and the sum of all is rounded half up.

    The cents left over go to the rows that lost the most, and within a row to the columns that have lost the most.
    """
    exact = [[round(100 * amount, EXACT_DECIMALS) for amount in row] for row in rows]
    sums = [sum(row, Fraction()) for row in exact]
    total = round(sum(sums, Fraction()), EXACT_DECIMALS // 2)
    half_up = floor(abs(total) + Fraction(1, 2)) * (1 if total >= 0 else -1)
    rounded, lost = [], [Fraction()] * len(rows[0] if rows else ())
    for row, target in zip(exact, _apportioned(sums, half_up, [Fraction()] * len(sums)), strict=True):
        rounded.append(cents := _apportioned(row, target, lost))
        lost = [before + amount - given for before, amount, given in zip(lost, row, cents, strict=True)]
    return rounded


def _apportioned(amounts: Sequence[Fraction], total: int, lost: Sequence[Fraction]) -> list[int]:
    cents = [floor(amount) for amount in amounts]
    inexact = [index for index, amount in enumerate(amounts) if amount != cents[index]]
    for index in sorted(inexact, key=lambda i: cents[i] - amounts[i] - lost[i])[: total - sum(cents)]:
        cents[index] += 1
    return cents
