"""`podledger collect`"""

import argparse
import gc
import signal
from importlib.util import find_spec

from service.cli.arguments import add_service, parsed_by, whole_number
from service.client.api import ServiceClient
from service.errors import InvalidError, quoted
from service.kube.names import parse_cluster, parse_namespace
from service.kube.quantity import NANO, parse_quantity
from service.logs import log_as_json


def configure(parser: argparse.ArgumentParser) -> None:
    add_service(parser)
    add = parser.add_argument
    add("--cluster", type=parsed_by(parse_cluster), default="default", help="its name in podledger (default default)")
    add("--kubeconfig", metavar="FILE", help="default $KUBECONFIG, ~/.kube/config, or the pod's service account")
    add("--context", help="of the kubeconfig (default its current one)")
    add("-n", "--namespace", type=parsed_by(parse_namespace), help="only this one, without nodes and RuntimeClasses")
    add("--once", action="store_true", help="send one snapshot and exit")
    add(
        "--buffer",
        type=parsed_by(_bytes),
        default="64Mi",
        metavar="SIZE",
        help="compressed events to keep while podledger is away (default %(default)s)",
    )
    add(
        "--heartbeat",
        type=whole_number(1, 3600),
        default=30,
        metavar="SECONDS",
        help="how often to say that running pods still run (default %(default)s)",
    )
    add("--page-size", type=whole_number(1, 10_000), default=500, metavar="N", help="of a list (default %(default)s)")


def run(options: argparse.Namespace) -> int:
    if find_spec("kubernetes") is None:
        raise InvalidError(
            'collect needs the Kubernetes client: run `pip install ".[collect]"` in a clone of podledger'
        )
    from service.collector.api_server import ApiServer
    from service.collector.run import CollectorOptions, collect_once, collect_until_interrupted

    log_as_json()
    gc.freeze()
    gc.set_threshold(100_000)  # pages have no cycles, and looking for them took a third of a list's time
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    client, api = ServiceClient(options.url, options.token), ApiServer(options.kubeconfig, options.context)
    plan = CollectorOptions(options.cluster, options.namespace, options.page_size, options.buffer, options.heartbeat)
    if options.once:
        collect_once(api, client, plan)
        return 0
    return 0 if collect_until_interrupted(api, client, plan) else 1


def _bytes(text: str) -> int:
    if (size := parse_quantity(text).nanos // NANO) < 1024:
        raise ValueError(f"{quoted(text)} must be at least 1Ki, such as 64Mi")
    return size
