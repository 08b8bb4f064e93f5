"""Install the programs that the system tests run: Debian's, and conda-forge's into .cache/."""

import os
import shutil
import subprocess
from pathlib import Path

from tools.samples import CACHE

CONDA = CACHE / "conda"
FROM_DEBIAN = {"postgresql": "/usr/lib/postgresql/*/bin/postgres"}
"""Each package, with a file that shows it to be installed."""

FROM_CONDA = {"grpcurl": "grpcurl", "mediamtx": "mediamtx"}


def program(name: str) -> str:
    """The path of an installed program."""
    folders = [CONDA / "bin", *Path("/usr/lib/postgresql").glob("*/bin"), "/usr/sbin"]
    if found := shutil.which(name, path=":".join([*map(str, folders), os.environ["PATH"]])):
        return found
    raise RuntimeError(f"{name} is not installed; `make test-system` installs it")


def main() -> None:
    if missing := [name for name, file in FROM_DEBIAN.items() if not any(Path("/").glob(file[1:]))]:
        apt = [*(["sudo"] if os.geteuid() else []), "apt-get", "-qq"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "-y", "--no-install-recommends", *missing], check=True)
    if missing := [
        name for name, file in FROM_CONDA.items() if not (CONDA / "bin" / file).exists()
    ]:
        verb = "install" if CONDA.exists() else "create"
        options = ["--yes", "--quiet", "--prefix", str(CONDA), "--channel", "conda-forge"]
        subprocess.run([program("micromamba"), verb, *options, *missing], check=True)


if __name__ == "__main__":
    main()
