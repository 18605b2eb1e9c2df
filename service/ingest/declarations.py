"""Manifests over time, and the holds that they make until real pods appear."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection

from service.db import holds
from service.db.bulk import Given, look_up, remove, run
from service.history.holds import Declaration, Hold, declared_holds
from service.ingest.records import Declared
from service.ingest.row_ids import Filing
from service.kube.replicas import RUN_TO_COMPLETION

RETIRED = (None, None, 0)


def declare(
    connection: Connection, cluster_id: int, entries: Sequence[Declared], filings: Sequence[Filing]
) -> list[int]:
    """Gives each entry's item id. The same manifest is the same item, however often it is declared."""
    keys = [(*filing[:4], filing.steady_series) for filing in filings]
    key = "workload_id, metadata_id, spec_id, explanation_id, series_id"
    columns = "workload_id int4, metadata_id int8, spec_id int8, explanation_id int8, series_id int4"
    names = {item: entry.name for item, entry in zip(keys, entries, strict=True)}
    found = run(
        connection,
        f"""INSERT INTO items ({key}, name, cluster_id, cutouts) SELECT given.*, %(cluster_id)s, '' FROM {{given}}
            ON CONFLICT ({key}) WHERE uid IS NULL DO UPDATE SET name = excluded.name RETURNING {key}, id""",
        Given(f"{columns}, name text", [(*item, name) for item, name in names.items()]),
        cluster_id=cluster_id,
    )
    ids = {row[:-1]: row[-1] for row in found}
    made = [
        (item[0], Declaration(entry.time, *(RETIRED if entry.deleted else (ids[item], item[-1], entry.replicas))))
        for item, entry in zip(keys, entries, strict=True)
    ]
    _record(connection, cluster_id, made)
    return [ids[item] for item in keys]


def retire(connection: Connection, cluster_id: int, workload_id: int, time: int) -> None:
    _record(connection, cluster_id, [(workload_id, Declaration(time, *RETIRED))])


def give_way(connection: Connection, cluster_id: int, first_pods: Mapping[int, int]) -> None:
    """Note when each workload's earliest real pod was created."""
    known = look_up(connection, "workloads", "id, first_observed_at", Given("id int4", [(id_,) for id_ in first_pods]))
    earlier = [(id_, first_pods[id_]) for id_, time in known if time is None or first_pods[id_] < time]
    with _recomputing_holds(connection, cluster_id, dict(earlier)):
        statement = "UPDATE workloads SET first_observed_at = time FROM {given} WHERE workloads.id = given.id"
        run(connection, statement, Given("id int4, time int8", earlier))


def _record(connection: Connection, cluster_id: int, made: Sequence[tuple[int, Declaration]]) -> None:
    """Within one second the later arrival wins, but a retirement leaves the declaration before it on record."""
    rows: dict[tuple[int, int, bool], Sequence[int | None]] = {}
    since: dict[int, int] = {}
    for workload_id, (time, *declared) in made:
        rows.pop((workload_id, time, True), None)
        rows[workload_id, time, declared[0] is None] = declared
        since[workload_id] = min(time, since.get(workload_id, time))
    with _recomputing_holds(connection, cluster_id, since):
        retirements = Given("workload_id int4, time int8, retired bool", [(*key[:2], True) for key in rows])
        remove(connection, "declarations", retirements)
        run(
            connection,
            """INSERT INTO declarations (workload_id, time, retired, item_id, series_id, replicas) SELECT * FROM {given}
               ON CONFLICT (workload_id, time, retired) DO UPDATE
               SET item_id = excluded.item_id, series_id = excluded.series_id, replicas = excluded.replicas""",
            Given(
                "workload_id int4, time int8, retired bool, item_id int8, series_id int4, replicas int4",
                [(*key, *declared) for key, declared in rows.items()],
            ),
        )


@contextmanager
def _recomputing_holds(connection: Connection, cluster_id: int, since: Mapping[int, int]) -> Iterator[None]:
    before = _holds_since(connection, since)
    yield
    holds.replace(connection, cluster_id, before, _holds_since(connection, since))


def _holds_since(connection: Connection, since: Mapping[int, int]) -> list[Hold]:
    """A change at one time can move the end of the declaration before it, and nothing earlier."""
    rows = run(
        connection,
        """SELECT w.id, w.first_observed_at, d.time, d.item_id, d.series_id, d.replicas
           FROM {given} JOIN workloads w USING (id),
                LATERAL (SELECT max(time) AS time FROM declarations WHERE workload_id = w.id AND time < since) previous,
                declarations d
           WHERE d.workload_id = w.id AND d.time >= coalesce(previous.time, 0) AND w.kind <> ALL(%(no_hours)s)
           ORDER BY d.time, d.retired""",
        Given("id int4, since int8", since.items()),
        no_hours=list(RUN_TO_COMPLETION),
    )
    timelines: dict[tuple[int, int | None], list[Declaration]] = defaultdict(list)
    for row in rows:
        timelines[row[:2]].append(Declaration(*row[2:]))
    return [hold for (_, cutoff), timeline in timelines.items() for hold in declared_holds(timeline, cutoff)]
