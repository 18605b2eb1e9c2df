"""A workload's revisions. They are derived on reading, so facts that arrive late need no repair."""

from typing import NamedTuple

from sqlalchemy import Connection

from service.db.bulk import run


class Revision(NamedTuple):
    time: int
    source: str
    shape: str
    replicas: int | None


DECLARED = """
    SELECT time, 'declared', shape, replicas FROM (
        SELECT d.time, s.shape, d.replicas,
            (s.shape_values, d.replicas) IS DISTINCT FROM (lag(s.shape_values) OVER w, lag(d.replicas) OVER w) AS is_new
        FROM declarations d JOIN series s ON s.id = d.series_id
        WHERE d.workload_id = %(id)s
        WINDOW w AS (ORDER BY d.time)
    ) declared
    WHERE is_new
"""

# A shape "appears" when a hold of it starts while none of it is open. That is a revision unless the last to appear
# was the same shape. Shapes are numbered first, because sorting small integers is several times faster.
OBSERVED = """
    WITH shapes AS MATERIALIZED (
        SELECT id, dense_rank() OVER (ORDER BY shape_values) AS number FROM series
        WHERE workload_id = %(id)s AND NOT declared
    ), starts AS (
        SELECT h.start_at, h.series_id, h.resumes, shapes.number, max(h.end_at) OVER (
            PARTITION BY shapes.number ORDER BY h.start_at ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS open_until
        FROM holds h JOIN shapes ON shapes.id = h.series_id
        WHERE h.workload_id = %(id)s
    ), appearances AS (
        SELECT start_at, series_id, number, lag(number) OVER (ORDER BY start_at, number) AS previous FROM starts
        WHERE open_until IS NULL OR open_until < start_at OR (open_until = start_at AND NOT resumes)
    )
    SELECT start_at, 'observed', (SELECT shape FROM series WHERE id = series_id), NULL FROM appearances
    WHERE previous IS DISTINCT FROM number
    ORDER BY start_at, number
"""
FIRST_OBSERVED = """
    SELECT start_at, 'observed', (SELECT shape FROM series WHERE id = series_id), NULL FROM holds
    WHERE workload_id = %(id)s AND NOT declared ORDER BY start_at LIMIT 1
"""


def of_workload(connection: Connection, workload_id: int) -> list[Revision]:
    """Oldest first."""
    shapes = "SELECT count(DISTINCT shape_values) FROM series WHERE workload_id = %(id)s AND NOT declared"
    observed = OBSERVED if run(connection, shapes, id=workload_id)[0][0] > 1 else FIRST_OBSERVED
    rows = [*run(connection, DECLARED, id=workload_id), *run(connection, observed, id=workload_id)]
    return sorted((Revision(*row) for row in rows), key=lambda revision: revision[:2])
