import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from stillwatch.errors import NotReadyError
from stillwatch.vision.models import DEFAULT_FILES, SFACE, YUNET, Models

LOCATE = """
import sys, pathlib
from stillwatch.vision.models import DEFAULT_FILES, Models
for file in DEFAULT_FILES:
    Models(pathlib.Path(sys.argv[1])).locate(file)
"""


def download(folder, offered, scratch, **variables):
    """With the hub's own client, from a server that has `offered[file]` at each file's path."""
    contents = {urlsplit(file.url).path: path.read_bytes() for file, path in offered.items()}

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200 if self.path in contents else 404)
            self.send_header("Content-Length", len(contents.get(self.path, b"")))
            self.send_header("ETag", '"1"')
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(contents.get(self.path, b""))

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever).start()
        local = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(scratch)}
        environment = os.environ | local | {"HF_HUB_OFFLINE": "0", "no_proxy": "*"} | variables
        try:
            command = [sys.executable, "-c", LOCATE, folder]
            return subprocess.run(command, env=environment, capture_output=True, text=True)
        finally:
            hub.shutdown()


def test_a_download_is_kept_if_its_hash_is_right(models, tmp_path):
    right = {file: models.locate(file) for file in DEFAULT_FILES}
    assert download(tmp_path / "new", right, tmp_path / "hub").returncode == 0
    kept = {path.name: path.read_bytes() for path in (tmp_path / "new").iterdir()}
    assert kept == {path.name: path.read_bytes() for path in right.values()}


def test_any_other_download_is_dropped_and_the_missing_files_are_named(models, tmp_path):
    folder = tmp_path / "new"
    said = download(folder, {YUNET: models.locate(SFACE)}, tmp_path / "hub").stderr
    assert all(text in said for text in (YUNET.sha256, YUNET.url, SFACE.url, str(folder)))
    assert not list(folder.iterdir())


@pytest.mark.system
@pytest.mark.parametrize(
    ("folder", "variables", "cause"),
    [
        ("new", {}, "404 Not Found"),
        ("new", {"HF_HUB_OFFLINE": "1"}, "offline mode is enabled"),
        ("file/new", {}, "Not a directory"),
    ],
)
def test_a_failed_download_says_why(tmp_path, folder, variables, cause):
    (tmp_path / "file").touch()
    said = download(tmp_path / folder, {}, tmp_path / "hub", **variables).stderr
    message = said.rpartition("NotReadyError: ")[2]
    assert cause in message
    assert "Error" not in message


def test_a_damaged_file_is_refused(tmp_path):
    (tmp_path / YUNET.name).write_bytes(b"version https://git-lfs")
    with pytest.raises(NotReadyError, match="damaged"):
        Models(tmp_path).locate(YUNET)
