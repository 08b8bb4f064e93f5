"""A real Prometheus on the shipped configuration, finding pods through a control plane."""

import json
from urllib.parse import urlencode
from urllib.request import urlopen

import yaml

from tests.support.kubernetes import ROOT
from tools.processes import Process, free_port
from tools.programs import program

MONITORING = ROOT / "deploy/monitoring"


def rules():
    groups = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"]
    return [rule for group in groups for rule in group["rules"]]


def dashboard_queries():
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    return [target for panel in panels for target in panel.get("targets", [])]


class Prometheus:
    def __init__(self, control_plane):
        config = yaml.safe_load((MONITORING / "prometheus.yaml").read_text())
        config["global"] = {"scrape_interval": "2s", "evaluation_interval": "1s"}
        config["rule_files"] = [str(MONITORING / name) for name in config["rule_files"]]
        (discovery,) = config["scrape_configs"][0]["kubernetes_sd_configs"]
        discovery["kubeconfig_file"] = str(control_plane.config)
        (path := control_plane.folder / "prometheus.yaml").write_text(yaml.safe_dump(config))
        self._address = f"127.0.0.1:{free_port()}"
        self._process = Process(
            [
                program("prometheus"),
                f"--config.file={path}",
                f"--storage.tsdb.path={control_plane.folder}/samples",
                f"--web.listen-address={self._address}",
            ]
        )
        self._process.wait_for("Server is ready")

    def close(self):
        self._process.stop()

    def query(self, expression):
        """Each series' labels and value."""
        url = f"http://{self._address}/api/v1/query?{urlencode({'query': expression})}"
        with urlopen(url, timeout=30) as response:
            series = json.load(response)["data"]["result"]
        return [(each["metric"], float(each["value"][1])) for each in series]
