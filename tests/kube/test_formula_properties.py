from hypothesis import given
from hypothesis import strategies as st

from tests.support.objects import breakdown, container, manifest, sidecar

millicores = st.integers(0, 4000)
apps = st.lists(millicores, min_size=1, max_size=4)
steps = st.lists(st.tuples(st.booleans(), millicores), max_size=6)  # is a sidecar, size


def reserved(app_sizes, init_steps, kubernetes="1.34", **spec):
    def sized(make, name, size):
        return make(name, limits={"cpu": f"{size}m"})

    init = [sized(sidecar if lasting else container, f"i{n}", size) for n, (lasting, size) in enumerate(init_steps)]
    pod = manifest(*(sized(container, f"a{n}", size) for n, size in enumerate(app_sizes)), init=init, **spec)
    numeric = breakdown(pod, kubernetes=kubernetes)["numeric"]
    assert spec or numeric["requests"] == numeric["limits"]
    return round(numeric["requests"]["cpu"] * 1000)


@given(apps, steps)
def test_the_reservation_is_the_most_that_ever_runs_at_once(app_sizes, init_steps):
    running, most = 0, 0
    for lasting, size in init_steps:
        running += size
        most = max(most, running)
        running -= 0 if lasting else size
    assert reserved(app_sizes, init_steps) == max(most, running + sum(app_sizes))


@given(apps, steps)
def test_sidecars_cost_most_when_first_and_least_when_last(app_sizes, init_steps):
    last = sorted(init_steps, key=lambda step: step[0])
    assert reserved(app_sizes, last) <= reserved(app_sizes, init_steps) <= reserved(app_sizes, last[::-1])


@given(apps, steps)
def test_ignoring_sidecars_never_gives_more(app_sizes, init_steps):
    assert reserved(app_sizes, init_steps, "1.27") == max([sum(app_sizes), *(size for _, size in init_steps)])
    assert reserved(app_sizes, init_steps, "1.27") <= reserved(app_sizes, init_steps)


@given(apps, steps, millicores)
def test_overhead_adds_once(app_sizes, init_steps, overhead):
    assert (
        reserved(app_sizes, init_steps, overhead={"cpu": f"{overhead}m"}) == reserved(app_sizes, init_steps) + overhead
    )
