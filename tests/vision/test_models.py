import shutil

import huggingface_hub
import pytest

from stillwatch.errors import NotReadyError
from stillwatch.vision.models import SFACE, YUNET, Models


def serve_instead(monkeypatch, path):
    def download(repository, name, local_dir):
        assert (repository, name) == (YUNET.repository, YUNET.name)
        return shutil.copy(path, local_dir)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)


def test_a_download_is_kept_if_its_hash_is_right(models, tmp_path, monkeypatch):
    serve_instead(monkeypatch, models.locate(YUNET))
    assert Models(tmp_path / "new").locate(YUNET).read_bytes() == models.locate(YUNET).read_bytes()


def test_any_other_download_is_dropped_and_the_missing_files_are_named(
    models, tmp_path, monkeypatch
):
    serve_instead(monkeypatch, models.locate(SFACE))
    with pytest.raises(NotReadyError) as caught:
        Models(tmp_path).locate(YUNET)
    assert all(text in str(caught.value) for text in (YUNET.url, SFACE.url, str(tmp_path)))
    assert not list(tmp_path.iterdir())


def test_a_damaged_file_is_refused(tmp_path):
    (tmp_path / YUNET.name).write_bytes(b"version https://git-lfs")
    with pytest.raises(NotReadyError, match="damaged"):
        Models(tmp_path).locate(YUNET)
