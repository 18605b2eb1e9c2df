import pytest

from tests.support.objects import T0, breakdown, pod

MINUTE = T0 // 60


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            {"kind": "ReplicaSet", "owner": "pdf-2-69844d", "labels": {"pod-template-hash": "69844d"}},
            "Deployment/pdf-2",
        ),
        ({"kind": "ReplicaSet", "owner": "web-abc", "labels": {"rollouts-pod-template-hash": "abc"}}, "Rollout/web"),
        ({"kind": "ReplicaSet", "owner": "web-abc"}, "ReplicaSet/web-abc"),
        ({"kind": "ReplicaSet", "owner": "web", "labels": {"pod-template-hash": "abc"}}, "ReplicaSet/web"),
        ({"kind": "Job", "owner": f"backup-{MINUTE}"}, "CronJob/backup"),
        ({"kind": "Job", "owner": f"backup-{MINUTE - 30 * 1440}"}, "CronJob/backup"),
        ({"kind": "Job", "owner": f"backup-{MINUTE - 30 * 1440 - 1}"}, f"Job/backup-{MINUTE - 30 * 1440 - 1}"),
        ({"kind": "Job", "owner": f"backup-{MINUTE + 1}"}, f"Job/backup-{MINUTE + 1}"),
        ({"kind": "Job", "owner": "train-20250602"}, "Job/train-20250602"),
        ({"kind": "Node", "owner": "node-1", "name": "etcd-node-1"}, "StaticPod/etcd"),
        ({"kind": "Workflow", "owner": "etl"}, "Workflow/etl"),
        ({"owner": None, "name": "debug-x7k2p"}, "Pod/debug-x7k2p"),
    ],
)
def test_the_pod_alone_names_its_workload(fields, expected):
    assert "{kind}/{name}".format(**breakdown(pod(**fields))["workload"]) == expected
