"""Install the programs that the system tests run: Debian's, and conda-forge's into .cache/."""

import os
import shutil
import subprocess
from pathlib import Path

from tools.samples import CACHE

CONDA = CACHE / "conda"
FROM_DEBIAN = {
    "buildah": "/usr/bin/buildah",
    "chromium": "/usr/bin/chromium",
    "curl": "/usr/bin/curl",
    "debootstrap": "/usr/sbin/debootstrap",
    "faketime": "/usr/bin/faketime",
    "mosquitto": "/usr/sbin/mosquitto",
    "postgresql": "/usr/lib/postgresql/*/bin/postgres",
    "prometheus": "/usr/bin/promtool",
}
"""Each package, with a file that shows it to be installed."""

FROM_CONDA = {
    "docker-compose": "docker-compose",
    "etcd": "etcd",
    "grpcurl": "grpcurl",
    "kubernetes-client": "kubectl",
    "kubernetes-server": "kube-apiserver",
    "mediamtx": "mediamtx",
    # Debian's server cannot discover Kubernetes pods, and this package has no promtool.
    "prometheus": "prometheus",
}

START_POLICY = Path("/usr/sbin/policy-rc.d")
"""While this program exits with 101, no package starts a server."""


def program(name: str) -> str:
    """The path of an installed program."""
    postgres = Path("/usr/lib/postgresql").glob("*/bin")
    folders = [CONDA / "bin", CACHE / "nats/usr/sbin", *postgres, "/usr/sbin"]
    if found := shutil.which(name, path=":".join([*map(str, folders), os.environ["PATH"]])):
        return found
    raise RuntimeError(f"{name} is not installed; the Makefile's targets install what they need")


def install_from_debian(packages: list[str]) -> None:
    """Install packages without letting them start their servers, now or at boot."""

    def as_root(*command: str | Path, given: bytes = b"") -> None:
        subprocess.run([*(["sudo"] if os.geteuid() else []), *command], input=given, check=True)

    as_root("apt-get", "-qq", "update")
    if temporary_policy := not START_POLICY.exists():
        as_root("install", "/dev/stdin", START_POLICY, given=b"#!/bin/sh\nexit 101\n")
    try:
        as_root("apt-get", "-qq", "install", "-y", "--no-install-recommends", *packages)
    finally:
        if temporary_policy:
            as_root("rm", START_POLICY)
    for name in packages:
        if Path("/etc/init.d", name).exists():
            as_root("update-rc.d", name, "disable")


def conda_install(prefix: Path, packages: list[str]) -> None:
    """From conda-forge, into an environment that is made if need be."""
    verb = "install" if prefix.exists() else "create"
    options = ["--yes", "--quiet", "--prefix", str(prefix), "--channel", "conda-forge"]
    subprocess.run([program("micromamba"), verb, *options, *packages], check=True)


def main() -> None:
    if missing := [name for name, file in FROM_DEBIAN.items() if not any(Path("/").glob(file[1:]))]:
        install_from_debian(missing)
    if missing := [
        name for name, file in FROM_CONDA.items() if not (CONDA / "bin" / file).exists()
    ]:
        conda_install(CONDA, missing)


if __name__ == "__main__":
    main()
