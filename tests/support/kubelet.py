"""Runs a namespace's pods as local processes, and reports on them as a node would."""

import base64
import json
import re
from contextlib import suppress
from urllib.request import urlopen

from tests.support.containers import Container, Machine
from tests.support.kubernetes import eventually, selects

WORKLOADS = ("Deployment", "StatefulSet")
KINDS = "pods,deployments,statefulsets,hpa,services,configmaps,secrets"


def by_kind(objects):
    """By kind, then by name."""
    found = {}
    for each in objects:
        found.setdefault(each["kind"], {})[each["metadata"]["name"]] = each
    return found


def check_pods_exist(objects):
    """Every workload has all its pods, and as many as its autoscaler wants."""
    scalers = [each["spec"] for each in objects["HorizontalPodAutoscaler"].values()]
    least = {each["scaleTargetRef"]["name"]: each["minReplicas"] for each in scalers}
    for name, workload in (item for kind in WORKLOADS for item in objects[kind].items()):
        pods = pods_of(workload["spec"]["selector"], objects)
        assert len(pods) == least.get(name, workload["spec"]["replicas"]), name
        assert workload["status"].get("observedGeneration") == workload["metadata"]["generation"]
        assert workload["status"].get("updatedReplicas") == len(pods), name


def pods_of(selector, objects):
    pods = objects.get("Pod", {}).values()
    return [pod for pod in pods if selects(selector, pod["metadata"]["labels"])]


def container_of(pod, spec, objects):
    """One of a pod's containers, with all that it refers to filled in."""
    variables = {}

    def expand(text):
        return re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], text)

    def secret(name):
        stored = objects["Secret"][name]["data"]
        return {key: base64.b64decode(value).decode() for key, value in stored.items()}

    for source in spec.get("envFrom", []):
        variables |= objects["ConfigMap"][source["configMapRef"]["name"]]["data"]
    for each in spec.get("env", []):
        match each:
            case {"valueFrom": {"secretKeyRef": {"name": name, "optional": True}}} if (
                name not in objects["Secret"]
            ):
                continue
            case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                value = secret(name)[key]
            case {"valueFrom": {"fieldRef": {"fieldPath": path}}}:
                value = pod["metadata"]["labels"][
                    re.fullmatch(r"metadata.labels\['(.*)']", path)[1]
                ]
            case _:
                value = expand(each["value"])
        variables[each["name"]] = value
    files = {
        each["name"]: objects["ConfigMap"][each["configMap"]["name"]]["data"]
        for each in pod["spec"]["volumes"]
        if "configMap" in each
    } | {
        each["name"]: secret(each["secret"]["secretName"])
        for each in pod["spec"]["volumes"]
        if "secret" in each
    }
    return Container(
        pod["metadata"]["name"],
        spec["image"],
        [expand(each) for each in spec.get("command", []) + spec.get("args", [])],
        variables,
        {each["mountPath"]: files.get(each["name"], {}) for each in spec["volumeMounts"]},
    )


class Kubelet:
    def __init__(self, control_plane, namespace):
        self.control_plane, self.namespace = control_plane, namespace
        self.machine = Machine(self._host_of)
        self.objects = {}
        self.processes = {}
        """By pod: one for each container that has been started, the init containers first."""
        self._ready = set()

    def settle(self, only=()):
        """Start and stop processes until every rollout is over, and every probe passes.

        With `only`, the pods of other apps are left pending.
        """
        eventually(lambda: self._reconcile(only), 180)

    def execute(self, name, command):
        pod = self.objects["Pod"][name]
        container = container_of(pod, pod["spec"]["containers"][0], self.objects)
        return self.machine.execute(container, command)

    def pods(self, **labels):
        return [pod["metadata"]["name"] for pod in pods_of({"matchLabels": labels}, self.objects)]

    def endpoints(self, service, name="grpc"):
        """The addresses behind a Service's port."""
        spec = self.objects["Service"][service]["spec"]
        (port,) = [each for each in spec["ports"] if each["name"] == name]
        pods = pods_of({"matchLabels": spec["selector"]}, self.objects)
        return [self._address(pod, port["targetPort"]) for pod in pods]

    def kill(self, name):
        """The pod is started again by the next `settle`."""
        self._ready.discard(name)
        for process in self.processes.pop(name):
            process.popen.kill()
            process.stop()

    def _reconcile(self, only):
        self.objects = by_kind(self.control_plane.get(KINDS, self.namespace))
        pods = self.objects.get("Pod", {})
        for name in set(self.processes) - set(pods):
            if (process := self.processes.pop(name)[-1]).stop():
                raise _ended(name, process)
        self._ready &= set(pods)
        wanted = [name for app in only for name in self.pods(app=app)] if only else pods
        waiting = [name for name in wanted if name not in self._ready and not self._advance(name)]
        assert not waiting, {name: self.processes[name][-1].lines[-3:] for name in waiting}
        check_pods_exist(self.objects)

    def _advance(self, name):
        """Take a pod a step toward being ready, and say whether it is."""
        pod, started = self.objects["Pod"][name], self.processes.setdefault(name, [])
        (main,) = pod["spec"]["containers"]
        specs = [*pod["spec"].get("initContainers", []), main]
        status = started[-1].popen.poll() if started else 0
        if status == 0 and len(started) < len(specs):
            started.append(self.machine.start(container_of(pod, specs[len(started)], self.objects)))
        elif status is not None:
            raise _ended(name, started[-1])
        probes = [probe for key, probe in main.items() if key.endswith("Probe")]
        if len(started) < len(specs) or not all(self._passes(pod, each) for each in probes):
            return False
        status = {
            "phase": "Running",
            "podIP": self.machine.address(name),
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        patch = ["--subresource=status", "--patch", json.dumps({"status": status})]
        self.control_plane.kubectl("patch", "pod", name, "-n", self.namespace, *patch)
        self._ready.add(name)
        return True

    def _passes(self, pod, probe):
        with suppress(OSError):
            match probe:
                case {"httpGet": {"port": port, "path": path}}:
                    with urlopen(f"http://{self._address(pod, port)}{path}", timeout=5):
                        return True
                case {"exec": {"command": command}}:
                    return self.machine.succeeds(pod["metadata"]["name"], command)
        return False

    def _address(self, pod, port):
        named = {
            each["name"]: each["containerPort"] for each in pod["spec"]["containers"][0]["ports"]
        }
        return f"{self.machine.address(pod['metadata']['name'])}:{named.get(port, port)}"

    def _host_of(self, name):
        """The pod behind `service`, or `pod.service`."""
        host, _, service = name.rpartition(".")
        spec = self.objects["Service"][service]["spec"]
        pods = pods_of({"matchLabels": spec["selector"]}, self.objects)
        if host:
            assert spec["clusterIP"] == "None"
            pods = [
                p
                for p in pods
                if (p["spec"]["hostname"], p["spec"]["subdomain"]) == (host, service)
            ]
        assert len(pods) == 1, name
        return pods[0]["metadata"]["name"]


def _ended(pod, process):
    """Not an AssertionError, after which `settle` would try again."""
    return RuntimeError(f"{pod} ended with {process.popen.returncode}:\n{''.join(process.lines)}")
