"""A real Kubernetes control plane on loopback. It has no nodes, so its pods stay pending."""

import json
import os
import re
import secrets
import subprocess
import time
from pathlib import Path

from tests.support.manual import code_blocks
from tools.processes import Process, free_port
from tools.programs import program

ROOT = Path(__file__).parents[2]
MANIFESTS = ROOT / "deploy/kubernetes"
CONTROLLERS = (
    "deployment,replicaset,statefulset,serviceaccount,horizontalpodautoscaling,garbagecollector"
)


def documented(marker):
    """The one block of commands in the manual that holds `marker`."""
    blocks = code_blocks("docs/guides/deployment.md")
    (block,) = [each for each in blocks if marker in each]
    return block


def first_key(marker, execute):
    """What the manual's command for it prints, when `execute` runs that in the registry."""
    (command,) = re.findall(r"stillwatch keys create .*", documented(marker))
    (key,) = [line.strip() for line in execute(command.split()) if " " not in line]
    return key


def selects(selector, labels):
    expressions = selector.get("matchExpressions", [])
    assert all(each["operator"] in ("Exists", "In") for each in expressions)
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        each["key"] in labels and labels[each["key"]] in each.get("values", labels.values())
        for each in expressions
    )


def eventually(check, seconds=90):
    """What `check` returns, once its assertions hold."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return check()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.3)


class ControlPlane:
    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "kubeconfig"
        self._processes = []

    def start(self):
        folder, port, token = self.folder, free_port(), secrets.token_hex()
        etcd, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        key, tokens = folder / "accounts.key", folder / "tokens.csv"
        subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
        tokens.write_text(f"{token},operator,1,system:masters\n")
        server = {
            "server": f"https://127.0.0.1:{port}",
            "certificate-authority": str(folder / "apiserver.crt"),
        }
        config = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.config.write_text(json.dumps(config))
        self._start(
            "etcd",
            data_dir=folder / "etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=peers,
            unsafe_no_fsync=True,
        )
        self._start(
            "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=port,
            cert_dir=folder,
            token_auth_file=tokens,
            authorization_mode="RBAC",
            endpoint_reconciler_type="none",
            service_cluster_ip_range="10.0.0.0/24",
            service_account_issuer="test",
            service_account_key_file=key,
            service_account_signing_key_file=key,
        ).wait_for("Serving securely")
        eventually(lambda: self.kubectl("get", "--raw=/readyz"))
        self._start(
            "kube-controller-manager",
            kubeconfig=self.config,
            secure_port=0,
            leader_elect=False,
            controllers=CONTROLLERS,
            kube_api_qps=200,
            kube_api_burst=400,
        )

    def close(self):
        for process in reversed(self._processes):
            # Nothing of theirs is worth a graceful end, which takes the API server many seconds.
            process.popen.kill()
            process.stop()

    def shell(self, script, folder=ROOT):
        """Run commands as an operator would, from the root of the repository or of a copy."""
        return self._run(["bash", "-euc", script], folder)

    def kubectl(self, *arguments):
        return self._run(["kubectl", "--warnings-as-errors", *map(str, arguments)])

    def get(self, kinds, namespace):
        return json.loads(self.kubectl("get", kinds, "-n", namespace, "-o", "json"))["items"]

    def apply(self, folder, namespace, components=()):
        """Apply one of the repository's kustomizations, from an operator's own."""
        own = self.folder / f"overlay-{secrets.token_hex(4)}"
        own.mkdir()
        kustomization = {
            "namespace": namespace,
            "resources": [os.path.relpath(MANIFESTS / folder, own)],
            "components": [os.path.relpath(MANIFESTS / "components" / c, own) for c in components],
        }
        (own / "kustomization.yaml").write_text(json.dumps(kustomization))
        self.kubectl("apply", "--validate=strict", "-k", own)

    def _run(self, command, folder=ROOT):
        path = f"{Path(program('kubectl')).parent}:{os.environ['PATH']}"
        own = {"KUBECONFIG": str(self.config), "KUBECACHEDIR": str(self.folder), "PATH": path}
        done = subprocess.run(
            command, env=os.environ | own, cwd=folder, capture_output=True, text=True, timeout=120
        )
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout

    def _start(self, name, **options):
        flags = [f"--{option.replace('_', '-')}={value}" for option, value in options.items()]
        self._processes.append(Process([program(name), *flags]))
        return self._processes[-1]
