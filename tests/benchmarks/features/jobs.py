"""Each feature, as it is asked for through each interface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stillwatch.importing.files import file_chunks
from stillwatch.v1 import enrollment_pb2, people_pb2, recognition_pb2, site_pb2


@dataclass(frozen=True)
class Job:
    """Only `command` is given for what the command line alone can do."""

    command: Sequence[object]
    shows: str
    """Done properly, its answers match this pattern, `times` times or more, on every interface."""
    times: float = 1
    python: Callable | None = None
    """Takes a `Client`, and gives the answers."""
    calls: Callable | None = None
    """Takes `call(method, request or requests)`, which gives a list, and gives the answers."""
    repeats: int = 1
    """For a short job that changes nothing. Its cost is the mean, in the middle round of three."""


USABLE = 0.8
"""Some photos of LFW are refused, mostly for showing several people."""


def _files(folder):
    return sorted(folder.iterdir())


def enroll(folder):
    def requests():
        for path in _files(folder):
            person = enrollment_pb2.Enrollee(person_id=path.stem)
            yield enrollment_pb2.EnrollRequest(person=person, photo=path.read_bytes())

    return Job(
        ["enroll", folder],
        "OUTCOME_CREATED",
        USABLE * len(_files(folder)),
        lambda client: client.enroll_many(requests()),
        lambda call: call(
            "EnrollmentService/BulkEnroll",
            (enrollment_pb2.BulkEnrollRequest(enrollment=each) for each in requests()),
        ),
    )


def identify_many(folder):
    def requests():
        for path in _files(folder):
            yield recognition_pb2.BulkIdentifyRequest(identification={"photo": path.read_bytes()})

    return Job(
        ["identify", folder],
        "VERDICT_",
        USABLE * len(_files(folder)),
        lambda client: client.identify_many(_files(folder)),
        lambda call: call("RecognitionService/BulkIdentify", requests()),
    )


def identify(photo, faces=1):
    return Job(
        ["identify", photo],
        "VERDICT_",
        faces,
        lambda client: client.identify(photo),
        lambda call: call(
            "RecognitionService/Identify", recognition_pb2.IdentifyRequest(photo=photo.read_bytes())
        ),
        repeats=2,
    )


def verify(person_id, photo):
    request = recognition_pb2.VerifyRequest(person_id=person_id, photo=photo.read_bytes())
    return Job(
        ["verify", person_id, photo],
        "VERDICT_",
        python=lambda client: [client.verify(person_id, photo)],
        calls=lambda call: call("RecognitionService/Verify", request),
        repeats=30,
    )


def compare(first, second):
    request = recognition_pb2.CompareRequest(
        first_photo=first.read_bytes(), second_photo=second.read_bytes()
    )
    return Job(
        ["compare", first, second],
        "VERDICT_",
        python=lambda client: [client.compare(first, second)],
        calls=lambda call: call("RecognitionService/Compare", request),
        repeats=20,
    )


def screen(video):
    def requests():
        yield recognition_pb2.ScreenRequest(header={"source": video.name})
        yield from (recognition_pb2.ScreenRequest(chunk=chunk) for chunk in file_chunks(video))

    return Job(
        ["screen", video],
        r"tracks\W+[1-9]|[1-9]\d* tracks",
        python=lambda client: client.screen(video),
        calls=lambda call: call("RecognitionService/Screen", requests()),
    )


def annotate(video):
    return Job(["screen", video, "--annotate", video.with_name("annotated.mp4")], "Wrote")


def calibrate(folder):
    """In place of any earlier calibration."""

    def requests():
        return (site_pb2.AddCalibrationPhotosRequest(photo=p.read_bytes()) for p in _files(folder))

    def python(client):
        client.erase_calibration()
        return [*client.add_calibration_photos(requests()), *client.rebuild()]

    def calls(call):
        call("SiteService/EraseCalibration", site_pb2.EraseCalibrationRequest())
        return call("SiteService/AddCalibrationPhotos", requests()) + rebuild().calls(call)

    return Job(["calibrate", "--erase", folder], "calibration_faces", 1, python, calls)


def rebuild():
    return Job(
        ["rebuild"],
        "recognizer",
        python=lambda client: client.rebuild(),
        calls=lambda call: call("SiteService/Rebuild", site_pb2.RebuildRequest()),
    )


def list_people(count):
    def calls(call):
        request = people_pb2.ListPeopleRequest(page_size=1000)
        while True:
            (page,) = call("PeopleService/ListPeople", request)
            yield page
            is_json = isinstance(page, dict)
            request.page_token = page["next_page_token"] if is_json else page.next_page_token
            if not request.page_token:
                return

    return Job(["people", "list"], "face_count", count, lambda client: client.people(), calls, 3)


def people_table(count):
    return Job(["people", "list"], "default", count)


def export(person_id, folder):
    request = people_pb2.ExportPersonRequest(person_id=person_id)
    return Job(
        ["people", "export", person_id, folder / "export.zip", "--replace"],
        "README.txt|export.zip",
        python=lambda client: client.export_person(person_id),
        calls=lambda call: call("PeopleService/ExportPerson", request),
        repeats=50,
    )


def erase(person_ids):
    in_turn = [(each, each != person_ids[-1]) for each in person_ids]

    def calls(call):
        for each, more in in_turn:
            request = people_pb2.RemovePersonRequest(person_id=each, more_follow=more)
            yield from call("PeopleService/RemovePerson", request)

    return Job(
        ["people", "remove", "--yes", *person_ids],
        "[Tt]rue",
        len(person_ids),
        lambda client: [client.remove_person(each, more_follow=more) for each, more in in_turn],
        calls,
    )


def sync(manifest, changes):
    command = ["lists", "sync", "default", manifest, "--most-removed", changes, "--json"]
    return Job(command, '"action"', changes)


def backup(file):
    return Job(["backup", file, "--replace"], "Backed up")


def restore(file):
    return Job(["restore", file, "--replace"], "Restored")


def evaluate(folder, recognizer, passers_by):
    options = ["--recognizer", recognizer, "--passers-by", passers_by, "--json"]
    return Job(["evaluate", folder, *options], "pictures_used")
