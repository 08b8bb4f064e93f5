"""The Dockerfile, built and run by buildah on a base from debootstrap. Both need root."""

import json
import os
import shutil
import ssl
import subprocess
import sys
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from stillwatch.client import Client
from tests.support.kubernetes import ROOT
from tests.support.sites import screened
from tools.processes import Process
from tools.programs import program

pytestmark = pytest.mark.system

CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
SCRATCH_BYTES = 8 * 2**30


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


class Image:
    def __init__(self, folder):
        self.folder = folder
        storage = [f"--root={folder}/storage", f"--runroot={folder}/run", "--storage-driver=vfs"]
        self._buildah = [program("buildah"), *storage]
        (folder / "tmp").mkdir()

    def buildah(self, *arguments):
        return output(*self._buildah, *arguments, env=os.environ | {"TMPDIR": f"{self.folder}/tmp"})

    def build(self, models):
        base = self.buildah("from", "scratch")
        options = ["--variant=minbase", "--include=ca-certificates"]
        root = Path(self.buildah("mount", base))
        output(program("debootstrap"), *options, "bookworm", root)
        shutil.rmtree(root / "var/cache/apt/archives")
        # Debian's Python is too old, so the base gets a copy of the one that runs the tests.
        shutil.rmtree(root / "usr/local")
        shutil.copytree(sys.base_prefix, root / "usr/local", symlinks=True)
        self.buildah("commit", "--rm", base, "localhost/base")
        self.buildah(
            *("build", "--isolation=chroot", "--pull-never", "--tag=localhost/stillwatch"),
            "--build-arg=BASE=localhost/base",
            f"--build-context=models={models}",
            # The build trusts what this machine does, which matters behind a proxy.
            f"--volume={ssl.get_default_verify_paths().cafile}:{CERTIFICATES}:ro",
            f"--file={ROOT}/deploy/Dockerfile",
            ROOT,
        )
        self.config = json.loads(self.buildah("inspect", "localhost/stillwatch"))["OCIv1"]["config"]
        self._container = self.buildah("from", "--pull-never", "localhost/stillwatch")

    def command(self, *command, options=()):
        """A command line that runs `command` as the image's user, in its environment."""
        return [*self._buildah, "run", "--isolation=chroot", *options, self._container, *command]

    def python(self, code):
        return output(*self.command("python", "-c", code))


@pytest.fixture(scope="module")
def image(models):
    # Every layer is a whole copy, which takes minutes on a slow disk.
    memory = os.statvfs("/dev/shm")
    roomy = memory.f_bavail * memory.f_frsize > SCRATCH_BYTES
    usable = roomy and not memory.f_flag & (os.ST_NOEXEC | os.ST_NODEV)
    with tempfile.TemporaryDirectory(dir="/dev/shm" if usable else None) as folder:
        image = Image(Path(folder))
        image.build(models.folder)
        yield image


def test_it_runs_as_the_manifests_user_who_can_change_nothing_installed(image):
    assert image.config["User"] == "10001:10001"
    assert output(*image.command("id", "-u")) == "10001"
    assert output(*image.command("find", "/opt", "-writable", "-not", "-type", "l")) == ""


def test_it_holds_pinned_runtime_libraries_and_no_tools(image):
    listing = (
        "import importlib.metadata as m; [print(d.name, d.version) for d in m.distributions()]"
    )
    pairs = map(str.split, image.python(listing).lower().replace("_", "-").splitlines())
    installed = dict(pairs)
    pins = {line.split()[0] for line in (ROOT / "requirements.txt").read_text().splitlines()}
    assert installed.pop("stillwatch")
    assert {f"{name}=={version}" for name, version in installed.items()} <= pins
    group = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]["dev"]
    # Rich needs markdown-it-py, which the tests of the docs use too.
    tools = {each.partition(";")[0] for each in group} - {"markdown-it-py"}
    assert not set(installed) & {*tools, "pip", "openvino-telemetry"}
    size = int(output(*image.command("du", "-sm", "/opt")).split()[0])
    print(f"{size} MiB over the base")
    assert size < 1000


def test_every_module_finds_its_libraries(image):
    modules = [
        ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        for root in (ROOT / "shared", ROOT / "services")
        for path in root.rglob("*.py")
        if "migrations" not in path.parts
    ]
    assert image.python(f"print(len(list(map(__import__, {modules}))))") == str(len(modules))


def test_what_is_trimmed_away_is_not_missed(image, orl, tmp_path):
    """The published methods compile code, detect with the cascade, and have their reports drawn."""
    for person, photos in list(orl.items())[:13]:
        for photo in photos[:4]:
            (folder := tmp_path / person).mkdir(exist_ok=True)
            shutil.copy(photo, folder)
    output("chmod", "-R", "a+rX", tmp_path)
    script = """
    export STILLWATCH_HOME=/tmp/esvm STILLWATCH_RECOGNIZER=esvm STILLWATCH_DETECTOR=cascade
    set -- /input/*; listed=$1; shift
    stillwatch calibrate "$@" >&2
    set -- "$listed"/*
    stillwatch enroll "$1" --id listed >&2
    python -c 'import matplotlib.pyplot as p; p.plot([1]); p.savefig("/tmp/plot.svg")'
    stillwatch identify "$1" --json
    """
    found = output(*image.command("sh", "-ec", script, options=[f"--volume={tmp_path}:/input:ro"]))
    assert json.loads(found)["faces"][0]["match"]["person_id"] == "listed"


def test_its_command_line_enrolls_and_screens(image, stills, clip, tmp_path):
    (tmp_path / "stills").mkdir()
    for person, still in stills.items():
        shutil.copy(still, tmp_path / f"stills/{person}.pgm")
    shutil.copy(clip, tmp_path / "clip.mp4")
    output("chmod", "-R", "a+rX", tmp_path)

    def stillwatch(*arguments):
        command = [*image.config["Entrypoint"], *arguments]
        return output(*image.command(*command, options=[f"--volume={tmp_path}:/input:ro"]))

    stillwatch("enroll", "/input/stills")
    alerts = map(json.loads, stillwatch("screen", "/input/clip.mp4", "--json").splitlines())
    assert sorted(alert["person_id"] for alert in alerts) == sorted(stills)


def test_by_default_it_serves_a_whole_site(image, stills, clip):
    settings = {"GRPC_PORT": 0, "HTTP_PORT": 0, "HOME": "/tmp/served"}
    options = [f"--env=STILLWATCH_{name}={value}" for name, value in settings.items()]
    command = image.command(*image.config["Entrypoint"], *image.config["Cmd"], options=options)
    server = Process(command)
    try:
        with closing(Client(server.ready()["grpc"])) as client:
            for person, still in stills.items():
                client.enroll(person, still)
            assert sorted(alert.person_id for alert in screened(client, clip)[0]) == sorted(stills)
    finally:
        server.stop()
