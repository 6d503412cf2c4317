"""A real Ray cluster of two nodes on loopback, in a process of its own."""

import os
import secrets
import select
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

# With no token, Ray would write one to the home folder.
os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
# Ray otherwise takes half a minute to give a node up.
_IMPATIENT = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500, "health_check_failure_threshold": 4}


@contextmanager
def cluster(gpus=0):
    """Gives its address. Each node has one CPU, and claims to have `gpus`.

    The second node is killed as soon as there is a file `node-is-busy` in the folder where the cluster started.
    """
    with subprocess.Popen(
        [sys.executable, __file__, str(gpus)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        # Whatever Ray does to its process group stays away from the tests'.
        start_new_session=True,
    ) as process:
        yield process.stdout.readline().strip()


def _serve(gpus):
    from ray.cluster_utils import Cluster

    from backslide.runner.cluster import kept_to_this_machine

    size = {"num_cpus": 1, "num_gpus": gpus, "object_store_memory": 2**27}
    with kept_to_this_machine():
        nodes = Cluster()
        nodes.add_node(**size, include_dashboard=False, _system_config=_IMPATIENT)
        os.environ["NODE"] = "second"
        second = nodes.add_node(**size)
    print(nodes.address, flush=True)
    while not select.select([sys.stdin], [], [], 0.1)[0]:
        if Path("node-is-busy").exists():
            Path("node-is-busy").unlink()
            nodes.remove_node(second, allow_graceful=False)
    nodes.shutdown()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
