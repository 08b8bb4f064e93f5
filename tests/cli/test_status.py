import pytest

from stillwatch.cli.options import SERVICES
from tests.support.nodes import wait_until
from tests.support.sites import on_nats, run_command


@pytest.mark.system
def test_the_status_lists_a_clusters_replicas_and_notices_a_shard_leave(tmp_path):
    with on_nats(tmp_path) as (client, cluster):
        wait_until(lambda: len(client.status().services) == 7, "every heartbeat")
        site = client.status()
        assert {replica.service for replica in site.services} == set(SERVICES)
        assert len({replica.name for replica in site.services}) == 7
        assert (site.shards, site.shards_missing) == (2, 0)
        for name in ("classifier-1", "encoder"):
            cluster.processes.pop(name).stop()
        shown = run_command({}, "status", "--server", cluster.processes["gateway"].ready()["grpc"])
    lines = [" ".join(line.split()) for line in shown.stdout.splitlines()]
    assert lines[:4] == [
        "Running classifier 0/2, extractor, fusion, gateway, registry",
        "Not heard from encoder",
        "People 0, on 2 shards",
        "Shards missing 1, so searches fail",
    ]
