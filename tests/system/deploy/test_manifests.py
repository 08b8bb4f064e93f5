"""What the real API server and its controllers make of the manifests."""

import tomllib

import pytest

from stillwatch.encoder.service import named_channels
from stillwatch.recognizers import recognizer_class, recognizer_names
from stillwatch.runtime import SERVICES
from stillwatch.settings import Settings
from tests.support.kubelet import KINDS, WORKLOADS, by_kind, check_pods_exist, pods_of
from tests.support.kubernetes import MANIFESTS, ROOT, eventually, selects

pytestmark = pytest.mark.system

VARIANTS = {
    "base": ("base", []),
    **{path.name: (f"overlays/{path.name}", []) for path in (MANIFESTS / "overlays").iterdir()},
    "all-components": ("base", sorted(p.name for p in MANIFESTS.glob("components/*"))),
}
every_variant = pytest.mark.parametrize("variant", sorted(VARIANTS))


@pytest.fixture(scope="module")
def applied(control_plane):
    """Each variant's objects, once its pods have been admitted."""

    def admitted(namespace):
        objects = by_kind(control_plane.get(f"{KINDS},pdb,networkpolicies", namespace))
        check_pods_exist(objects)
        return objects

    for namespace, (folder, components) in VARIANTS.items():
        control_plane.apply(folder, namespace, components)
    return {name: eventually(lambda name=name: admitted(name)) for name in VARIANTS}


def containers(pod):
    return pod["spec"].get("initContainers", []) + pod["spec"]["containers"]


def ports(pod):
    return {port["name"]: port["containerPort"] for port in pod["spec"]["containers"][0]["ports"]}


def variables(container):
    return {each["name"]: each.get("value") for each in container.get("env", [])}


def test_the_namespace_refuses_a_pod_that_is_not_restricted(control_plane, applied):
    with pytest.raises(AssertionError, match=r'forbidden: violates PodSecurity "restricted'):
        control_plane.kubectl("run", "plain", "--image=stillwatch", "-n", "base")


@every_variant
def test_every_pod_is_confined_and_sized(applied, variant):
    for name, pod in applied[variant]["Pod"].items():
        assert not pod["spec"]["enableServiceLinks"], name
        assert not pod["spec"]["automountServiceAccountToken"], name
        assert pod["spec"]["topologySpreadConstraints"], name
        assert "readinessProbe" in pod["spec"]["containers"][0], name
        for each in containers(pod):
            assert each["securityContext"]["readOnlyRootFilesystem"], name
            assert set(each["resources"]["requests"]) == {"cpu", "memory"}, name
            assert "memory" in each["resources"]["limits"], name


@every_variant
def test_the_services_share_this_versions_image_and_set_only_real_settings(applied, variant):
    objects = applied[variant]
    pods = pods_of(
        {"matchExpressions": [{"key": "stillwatch/service", "operator": "Exists"}]}, objects
    )
    own = [each for pod in pods for each in containers(pod)]
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    (image,) = {each["image"] for each in own}
    assert image.endswith(f"stillwatch:{version}")
    assert {each["args"][1] for each in own if each["args"][0] == "serve"} == set(SERVICES)
    maps = [
        objects["ConfigMap"][s["configMapRef"]["name"]] for c in own for s in c.get("envFrom", [])
    ]
    names = {name for given in (*map(variables, own), *(m["data"] for m in maps)) for name in given}
    real = {f"STILLWATCH_{name.upper()}" for name in Settings.model_fields}
    assert {name for name in names if name.startswith("STILLWATCH_")} <= real
    assert "Secret" not in objects


@every_variant
def test_autoscalers_have_their_targets(applied, variant):
    objects = applied[variant]
    targets = [
        each["spec"]["scaleTargetRef"] for each in objects["HorizontalPodAutoscaler"].values()
    ]
    scaled = [objects[target["kind"]][target["name"]] for target in targets]
    assert {each["metadata"]["name"] for each in scaled} == set(objects["Deployment"]) - {
        "registry"
    }
    # The manifests set no count, so it is the real autoscaler that has raised each from one.
    assert {each["spec"]["replicas"] for each in scaled} == {2}


@every_variant
def test_services_have_pods_with_their_ports(applied, variant):
    objects = applied[variant]
    for name, service in objects["Service"].items():
        pods = pods_of({"matchLabels": service["spec"]["selector"]}, objects)
        assert pods, name
        assert service["spec"]["type"] == "ClusterIP"
        for port in service["spec"]["ports"]:
            assert {ports(pod)[port["targetPort"]] for pod in pods} == {port["port"]}
    for each in objects["StatefulSet"].values():
        assert objects["Service"][each["spec"]["serviceName"]]["spec"]["clusterIP"] == "None"


@every_variant
def test_each_replicated_pod_has_one_budget(applied, variant):
    """With two, a pod could never be evicted."""
    objects = applied[variant]
    guarded = [
        pods_of(b["spec"]["selector"], objects) for b in objects["PodDisruptionBudget"].values()
    ]
    assert all(len(pods) > 1 for pods in guarded)
    names = [pod["metadata"]["name"] for pods in guarded for pod in pods]
    assert sorted(names) == sorted(set(objects["Pod"]) - {"postgres-0"})


@every_variant
def test_policies_have_their_pods_and_ports(applied, variant):
    objects = applied[variant]
    for name, policy in objects["NetworkPolicy"].items():
        own = pods_of(policy["spec"]["podSelector"], objects)
        assert own, name
        for direction, side in (("ingress", "from"), ("egress", "to")):
            for rule in policy["spec"].get(direction, []):
                peers = [
                    pods_of(p["podSelector"], objects)
                    for p in rule.get(side, [])
                    if "podSelector" in p
                ]
                assert all(peers), name
                for pod in own if direction == "ingress" else (p for pods in peers for p in pods):
                    assert {port["port"] for port in rule["ports"]} <= set(ports(pod).values()), (
                        name
                    )


def allows(objects, direction, own, port, *, pod=None, namespace=None):
    """Whether the pod labelled `own` may talk with that `pod`, or with one in that `namespace`."""

    def is_peer(peer):
        key, labels = ("podSelector", pod) if pod else ("namespaceSelector", namespace)
        return key in peer and selects(peer[key], labels)

    side = {"Ingress": "from", "Egress": "to"}[direction]
    specs = [each["spec"] for each in objects["NetworkPolicy"].values()]
    binding = [s for s in specs if direction in s["policyTypes"] and selects(s["podSelector"], own)]
    return not binding or any(
        port in [each["port"] for each in rule["ports"]]
        and (side not in rule or any(map(is_peer, rule[side])))
        for spec in binding
        for rule in spec.get(direction.lower(), [])
    )


def listeners(objects):
    """Each pod's role and labels, for each of its ports."""
    return [
        (labels.get("stillwatch/service", labels["app"]), labels, port)
        for pod in objects["Pod"].values()
        for labels in [pod["metadata"]["labels"]]
        for port in ports(pod).values()
    ]


@every_variant
def test_policies_allow_what_the_services_need_and_no_more(applied, variant):
    objects = applied[variant]
    needed = {(service, "nats", 4222) for service in SERVICES} | {("nats", "nats", 6222)}
    needed.add(("registry", "postgres", 5432))
    for caller, source, _ in listeners(objects):
        for callee, target, port in listeners(objects):
            leaves = allows(objects, "Egress", source, port, pod=target)
            arrives = allows(objects, "Ingress", target, port, pod=source)
            assert (leaves and arrives) == ((caller, callee, port) in needed)


@pytest.mark.parametrize(
    ("label", "reached"),
    [
        ("anything", set()),
        ("stillwatch/may-call", {("gateway", 50051), ("gateway", 8080)}),
        ("stillwatch/may-scrape", {(service, 9090) for service in SERVICES}),
    ],
)
def test_another_namespace_reaches_only_what_its_label_allows(applied, label, reached):
    for objects in applied.values():
        assert reached == {
            (role, port)
            for role, labels, port in listeners(objects)
            if allows(objects, "Ingress", labels, port, namespace={label: "true"})
        }


def test_only_an_overlay_lets_the_registry_reach_receivers(applied):
    for name, objects in applied.items():
        senders = {
            role
            for role, labels, _ in listeners(objects)
            if allows(objects, "Egress", labels, 8883, namespace={"stillwatch/may-receive": "true"})
        }
        assert senders == ({"registry"} if name == "site" else set())


def test_a_gateway_has_a_certificate_or_else_the_statement_of_a_proxy(applied):
    for name, objects in applied.items():
        pod = objects["Deployment"]["gateway"]["spec"]["template"]
        tls = {each for each in variables(containers(pod)[0]) if each.startswith("STILLWATCH_TLS")}
        secrets = [each["name"] for each in pod["spec"]["volumes"] if "secret" in each]
        if name == "all-components":
            assert (tls, secrets) == ({"STILLWATCH_TLS_PROXY"}, [])
        else:
            assert (tls, secrets) == ({"STILLWATCH_TLS_CERT", "STILLWATCH_TLS_KEY"}, ["tls"])


def test_each_channel_of_each_recognizer_has_one_group_of_encoders(applied, models):
    workloads = [each for kind in WORKLOADS for each in applied["gabor"][kind].values()]
    given = [variables(containers(each["spec"]["template"])[-1]) for each in workloads]
    served = [
        name for each in given for name in named_channels(each.get("STILLWATCH_CHANNELS", ""))
    ]
    for name in recognizer_names():
        for channel in recognizer_class(name)({}, models).channels:
            assert served.count(channel) == 1, channel


def test_components_take_away_what_they_replace(applied):
    names = set(applied["all-components"]["StatefulSet"])
    assert names == {"nats", *(f"classifier-{index}-of-3" for index in range(3))}
