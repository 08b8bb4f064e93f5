"""The files that people bring, through the command and through gRPC."""

import csv
import os
import shutil
from datetime import datetime

import numpy as np
import PIL.Image
import pytest

from stillwatch.client import Client
from stillwatch.errors import InvalidInputError
from stillwatch.runtime.assembly import embedded_site
from stillwatch.settings import Settings
from stillwatch.vision.media.video import Video
from tests.support.photos import saved
from tests.support.sites import run_command, screened
from tests.support.videos import encoded


@pytest.fixture(scope="module")
def address(tmp_path_factory, models):
    with embedded_site(Settings(home=tmp_path_factory.mktemp("home"), models=models.folder)) as at:
        yield at


@pytest.fixture
def site(address):
    with Client(address) as client:
        for person in list(client.people()):
            client.remove_person(person.person_id)
        yield client


@pytest.fixture
def command(address, site):
    return lambda *arguments: run_command({"STILLWATCH_SERVER": address}, *arguments)


def test_the_sample_photos_give_what_is_expected(data, site, command):
    assert command("enroll", data / "london/neutral").returncode == 0
    with (data / "photos/expected.csv").open(encoding="utf-8") as file:
        expected = {data / "photos" / row["file"]: row["expected"] for row in csv.DictReader(file)}
    lines = {
        each["source"]: each for each in command("identify", "--json", data / "photos").objects
    }
    for path, wanted in expected.items():
        line = lines[str(path)]
        if wanted == "error":
            with pytest.raises(InvalidInputError, match=r"cut short|empty") as refusal:
                site.identify(path)
            assert line["error"] == str(refusal.value)
            continue
        by_call = sorted(f.match.person_id for f in site.identify(path) if f.HasField("match"))
        by_command = sorted(f["match"]["person_id"] for f in line["faces"] if "match" in f)
        assert by_call == by_command == wanted.replace("nobody", "").split(), path
    for name, cause in [("two-people.jpg", "several faces"), ("blurred.jpg", "too blurred")]:
        assert cause in command("enroll", data / "photos" / name).stderr
        with pytest.raises(InvalidInputError, match=cause):
            site.enroll("new", data / "photos" / name)


def test_scans_name_their_person_whichever_way_they_lie(site, orl):
    def scan(person, number):
        page = PIL.Image.new("L", (700, 900), "white")
        page.paste(PIL.Image.open(orl[person][number]).resize((276, 336)), (200, 150))
        return page

    site.enroll("s05", saved(scan("s05", 0).rotate(180), "JPEG"))
    site.enroll("s06", saved(scan("s06", 0).rotate(90, expand=True), "PNG"))
    five, blank = scan("s05", 1), PIL.Image.new("1", (700, 900), 1)
    for photo, wanted in [
        (saved(five, "JPEG"), "s05"),
        (saved(five.rotate(270, expand=True), "JPEG"), "s05"),
        (saved(scan("s06", 1).rotate(180), "JPEG"), "s06"),
        (saved(scan("s10", 1).rotate(180), "JPEG"), ""),
        (saved(blank, "TIFF", save_all=True, append_images=[five.copy()]), "s05"),
        (saved(five.resize((2100, 2700)).convert("1"), "TIFF", compression="group4"), "s05"),
    ]:
        assert [face.match.person_id for face in site.identify(photo)] == [wanted]


def test_a_folder_with_stray_files_enrolls_once(site, command, orl, tmp_path):
    ids = ["Zoë O'Neil", "김민수", "محمد", "Иван"]
    for person_id, photos in zip(ids, orl.values(), strict=False):
        shutil.copy(photos[0], tmp_path / f"{person_id}.JPG")
    # More photos than a person keeps.
    (tmp_path / "many").mkdir()
    for number in range(26):
        picture = PIL.Image.open(orl["s10"][number % 10])
        picture.save(tmp_path / f"many/{number}.jpg", quality=70 + number)
    for stray in (".DS_Store", "Thumbs.db", "desktop.ini", "._Иван.JPG", "many/notes.txt"):
        (tmp_path / stray).write_bytes(b"\0\5\x16\7")
    first = command("enroll", "--json", tmp_path)
    people = list(site.people())
    assert {person.person_id for person in people} == {*ids, "many"}
    again = command("enroll", "--json", tmp_path)
    assert list(site.people()) == people
    refused = [
        {each["source"] for each in run.objects if "error" in each} for run in (first, again)
    ]
    assert refused[0] == refused[1] <= {str(each) for each in tmp_path.glob("many/2[45].jpg")}
    assert {each["outcome"] for each in again.objects if "outcome" in each} == {"OUTCOME_UNCHANGED"}


def test_a_reason_and_a_date_come_from_a_manifest_or_the_options(site, command, orl, tmp_path):
    (tmp_path / "a.csv").write_text(
        f"id;photo;reason;expires;shoe\n1;{orl['s05'][0]};Barred;31.01.2098;9\n"
        f"2;{orl['s06'][0]};;01/02/2098;\n"
    )
    latin = shutil.copy(orl["s10"][0], tmp_path / os.fsdecode(b"m\xfcller.jpg"))
    done = command("enroll", tmp_path / "a.csv", latin)
    assert "line 3: the expiry date '01/02/2098' is ambiguous" in done.stderr
    assert "not used: shoe" in done.stderr
    assert "the id is not UTF-8" in done.stderr
    command("enroll", latin, "--id", "3", "--reason", "Guest", "--expires", "2 Feb 2098")
    assert [
        (p.person_id, p.reason, datetime.fromtimestamp(p.expire_time.seconds))
        for p in site.people()
    ] == [
        ("1", "Barred", datetime(2098, 1, 31, 23, 59, 59)),
        ("3", "Guest", datetime(2098, 2, 2, 23, 59, 59)),
    ]


def test_a_phones_and_a_recorders_videos_raise_the_same_alerts(site, orl, clip, tmp_path):
    for person in ("s05", "s06"):
        site.enroll(person, orl[person][0])
    frames = list(Video(clip, 7.5))
    images, times = [each.image for each in frames], [each.seconds for each in frames]
    phone = encoded(
        [np.rot90(image) for image in images],
        "mov",
        "libx265",
        pixels="yuv420p10le",
        times=times,
        prepare=lambda stream: stream.set_display_rotation(-90),
    )
    # The size changes as s05 passes, and the end is missing.
    recorder = encoded([image[::2, ::2] for image in images[:18]], "mpegts", times=times)
    recorder += encoded(images[18:], "mpegts", times=times[18:])[:-5000]
    for data in (phone, recorder):
        (tmp_path / "video.mp4").write_bytes(data)
        alerts, _ = screened(site, tmp_path / "video.mp4")
        assert [alert.person_id for alert in alerts] == ["s05", "s06"]
