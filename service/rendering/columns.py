"""Requests and limits as table columns: two for each resource."""

import re
from collections.abc import Iterable

from service.kube.pod import SIDES, HasResources, Side, side_of
from service.kube.quantity import BINARY_SUFFIXES, Quantity
from service.kube.resources import COMPUTE, in_order, is_bytes

NONE = "-"
LONG_NUMBER = re.compile(r"-?[0-9]{6,}(?:Ki|k|m)?")
SHORT = {"requests": "req", "limits": "limit"}


class ResourceColumns:
    """Has cpu, memory, and every other resource that the blocks name."""

    def __init__(self, blocks: Iterable[HasResources]) -> None:
        names = in_order((*COMPUTE, *(name for block in blocks for name in (*block.requests, *block.limits))))
        self.keys: list[tuple[str, Side]] = [(name, side) for name in names for side in SIDES]
        self.headers = [f"{name} {SHORT[side]}" for name, side in self.keys]

    def cells(self, block: HasResources) -> list[str]:
        return [_cell(name, side_of(block, side).get(name)) for name, side in self.keys]


def _cell(name: str, quantity: Quantity | None) -> str:
    """The quantity, with an approximation if it is long, as a sum of M and Mi is."""
    if quantity is None:
        return NONE
    if not is_bytes(name) or not LONG_NUMBER.fullmatch(str(quantity)):
        return str(quantity)
    amount = abs(quantity.value)
    power = min((amount.bit_length() - 1) // 10, len(BINARY_SUFFIXES) - 1)
    return f"{quantity} (~{amount / 1024**power:.4g}{BINARY_SUFFIXES[power]})"
