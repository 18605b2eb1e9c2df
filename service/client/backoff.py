"""How long to wait before trying again."""

import random

FIRST_SECONDS = 0.5
LONGEST_SECONDS = 15


def pause_after(failures: int) -> float:
    """Doubles, with jitter so that the collectors of many clusters do not come back at once."""
    return min(FIRST_SECONDS * 2.0 ** min(failures - 1, 10), LONGEST_SECONDS) * random.uniform(0.5, 1)
