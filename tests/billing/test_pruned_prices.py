from service.maintenance.prune import prune
from tests.support.objects import T0, at, node, pod

HOSTNAME_RULE = {"node_selector": "kubernetes.io/hostname=node-1", "prices": {"cpu": 2}}


def test_a_hostname_rule_is_named_as_the_reason_why_pruned_days_have_no_price(api, database):
    api.ingest([node(labels={"kubernetes.io/hostname": "node-1"}), pod(end=at(5))], at(72))
    list(prune(database, "default", T0 + 48 * 3600))
    api.put_prices(HOSTNAME_RULE)
    (error,) = api.get("/v1/reports", 422, start=at(0), to=at(24))["errors"]
    assert (error["field"], "kubernetes.io/hostname" in error["message"]) == ("prices", True)
    assert api.total(at(0), at(24), group_by="cluster")["cost"] == 10
    assert api.total(at(0), at(24), prices="cpu=1")["cost"] == 5
