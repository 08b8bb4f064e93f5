"""Enroll a few people, screen a clip of them among strangers, and say how to go on."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from stillwatch.errors import NotReadyError
from stillwatch.settings import read_settings
from stillwatch.vision.models import DEFAULT_FILES
from tools.clips import compose_clip
from tools.processes import STILLWATCH
from tools.samples import orl_people

LISTED, STRANGERS = 4, 5
NO_DOWNLOAD = {"STILLWATCH_RECOGNIZER": "esvm", "STILLWATCH_DETECTOR": "cascade"}


def main(folder: Path) -> None:
    settings = _settings_for_this_machine()
    _empty(folder)
    people = list(orl_people().items())
    listed, strangers = people[:LISTED], people[LISTED : LISTED + STRANGERS]
    for name, photos in listed:
        _copy(photos[0], folder / "people" / f"{name}.pgm")
    walkers = [photos[1:] for _, photos in strangers]
    for place, (_, photos) in enumerate(listed):
        walkers.insert(2 * place + 1, photos[1:])
    compose_clip(walkers, folder / "clip.mp4")
    print(
        f"The clip shows {', '.join(name for name, _ in listed)} among {STRANGERS} strangers, in "
        "other photos than those enrolled.\nFaces: Olivetti Research Laboratory."
    )

    inherited = {k: v for k, v in os.environ.items() if not k.startswith("STILLWATCH_")}
    environment = inherited | settings | {"STILLWATCH_HOME": str(folder / "site")}

    def run(*arguments: Path | str) -> None:
        print(f"\n$ {shlex.join(['stillwatch', *map(str, arguments)])}", flush=True)
        if status := subprocess.run([STILLWATCH, *arguments], env=environment).returncode:
            sys.exit(status)

    calibrating = NO_DOWNLOAD.items() <= settings.items()
    if calibrating:
        for name, photos in people[LISTED + STRANGERS :]:
            for photo in photos:
                _copy(photo, folder / "passers-by" / name / photo.name)
        run("calibrate", folder / "passers-by")
    run("enroll", folder / "people")
    run("screen", folder / "clip.mp4", "--annotate", folder / "annotated.mp4")

    print("\nNow your own photos, each named for its person, and your own video:\n")
    print(f"  source {shlex.quote(str(Path(STILLWATCH).with_name('activate')))}")
    for name, value in settings.items():
        print(f"  export {name}={shlex.quote(value)}")
    if calibrating:
        passers_by = shlex.quote(str((folder / "passers-by").absolute()))
        print(f"  stillwatch calibrate {passers_by}  # better: a video of your own passers-by")
    print("  stillwatch enroll PHOTOS_FOLDER\n  stillwatch screen VIDEO --annotate out.mp4")


def _settings_for_this_machine() -> dict[str, str]:
    models = read_settings().model_files
    try:
        for file in DEFAULT_FILES:
            models.locate(file)
    except NotReadyError as error:
        print(
            f"The default recognizer cannot run here: {error}\n"
            "So this demo uses the esvm recognizer and the cascade detector. They need no model "
            "files, and miss far more.\n"
        )
        return NO_DOWNLOAD
    chosen = "STILLWATCH_MODELS" in os.environ
    return {"STILLWATCH_MODELS": str(models.folder.absolute())} if chosen else {}


def _empty(folder: Path) -> None:
    for made in ("site", "people", "passers-by"):
        shutil.rmtree(folder / made, ignore_errors=True)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "demo-output"))
