from tests.support.objects import at, event, node, pod


def test_a_node_of_which_only_the_deletion_was_seen_costs_its_lifetime(api):
    api.ingest(event("DELETED", node(cpu="4", labels={"pool": "spot"}, created=at(1))), at(6))
    api.ingest(pod(cpu="1", start=at(2), end=at(5)), at(10))
    api.put_prices({"node_selector": "pool=spot", "prices": {"cpu": 0.5}}, {"prices": {"cpu": 1}})
    total = api.total(at(0), at(10), idle="separate")
    assert (total["cost"], total["idle_cost"], total["total_cost"]) == (1.5, 8.5, 10)
