import pytest

from stillwatch.cli.status import _measured
from stillwatch.runtime import SERVICES
from stillwatch.v1.site_pb2 import MeasuredRates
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


def test_a_cameras_line_has_the_rate_set_the_rate_measured_and_the_misses():
    assert _measured(MeasuredRates(set=0.003, tracks=7)) == "set 0.3%, not measured yet (7 tracks)"
    few = MeasuredRates(set=0.003, tracks=500, measured=0.006, measured_is_bound=True)
    assert _measured(few) == "set 0.3%, measured under 0.6% on 500 tracks"
    raised = MeasuredRates(
        set=0.003, tracks=2000, measured=0.003, uncorrected=0.6, expected_miss_rate=0.4
    )
    assert _measured(raised) == (
        "set 0.3%, measured 0.3% on 2,000 tracks, with the threshold raised from one that flags "
        "60%; expect 40% of listed people missed in a clear photo"
    )
