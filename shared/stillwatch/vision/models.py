"""The model files: where they come from, and how they are checked."""

import hashlib
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from stillwatch.causes import root_cause
from stillwatch.errors import NotReadyError

Precision = Literal["auto", "f32"]


@dataclass(frozen=True)
class ModelFile:
    """An ONNX file in a repository on huggingface.co."""

    repository: str
    name: str
    sha256: str

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/main/{self.name}"


YUNET = ModelFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
SFACE = ModelFile(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
DEFAULT_FILES = (YUNET, SFACE)


@dataclass(frozen=True)
class Models:
    """The folder of model files, and the precision at which to run them."""

    folder: Path
    precision: Precision = "auto"

    def locate(self, file: ModelFile) -> Path:
        """The checked file, downloaded first if the folder lacks it."""
        path = self.folder / file.name
        if not path.exists():
            self._download(file)
        if sha256_of(path) != file.sha256:
            raise NotReadyError(
                f"{path} is damaged or is another model: its SHA-256 should be {file.sha256}. "
                f"Replace it with {file.url}"
            )
        return path

    def _download(self, file: ModelFile) -> None:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        from huggingface_hub import hf_hub_download

        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                path = Path(hf_hub_download(file.repository, file.name, local_dir=scratch))
                if sha256_of(path) != file.sha256:
                    raise ValueError(f"what arrived does not have the SHA-256 {file.sha256}")
                shutil.move(path, self.folder / file.name)
        except Exception as error:
            needed = DEFAULT_FILES if file in DEFAULT_FILES else (file,)
            missing = [each for each in needed if not (self.folder / each.name).exists()]
            raise NotReadyError(
                f"model files are missing, and the download failed: {root_cause(error)}\n"
                f"Put these in {self.folder}, or set STILLWATCH_MODELS to a folder that has them:"
                + "".join(f"\n  {each.name}, from {each.url}" for each in missing)
            ) from error


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
