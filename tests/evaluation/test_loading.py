import pytest

from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.dataset import tracks_of
from stillwatch.evaluation.loading import load_dataset
from stillwatch.vision.face import Box


@pytest.fixture
def lay_out(tmp_path):
    def make(*names, **texts):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        for stem, text in texts.items():
            (tmp_path / f"{stem}.csv").write_text(text)
        return tmp_path

    return make


def tracks(dataset, person):
    return [[shot.path.name for shot in track] for track in tracks_of(dataset.probes(person))]


def test_a_persons_first_photo_is_the_still_and_a_sub_folder_is_a_recording(lay_out):
    root = lay_out("a/10.jpg", "a/2.jpg", "a/3.jpg", "a/walk/1.jpg", "a/walk/2.jpg", "README")
    dataset = load_dataset(root)
    assert dataset.still("a").path.name == "2.jpg"
    assert tracks(dataset, "a") == [["3.jpg"], ["10.jpg"], ["1.jpg", "2.jpg"]]
    assert tracks(load_dataset(root, tracks=True), "a") == [["3.jpg", "10.jpg"], ["1.jpg", "2.jpg"]]


def test_parts_can_be_kept_elsewhere(lay_out):
    root = lay_out("now/a.jpg", "now/b.jpg", "then/a.jpg", "more/a/1.jpg", "more/a/2.jpg")
    more = root / "more"
    dataset = load_dataset(root / "now", stills=root / "then", passers_by=more, distractors=more)
    assert (dataset.still("a").path.parent.name, dataset.still("b")) == ("then", None)
    assert tracks(dataset, "a") == [["a.jpg"]]
    assert len(dataset.passers_by) == 2
    assert [shot.person for shot in dataset.distractors] == ["distractor/a"]
    with pytest.raises(InvalidInputError, match="is in the test, so it cannot also be"):
        load_dataset(more, passers_by=root / "now/../more")


def test_chokepoint(lay_out):
    dataset = load_dataset(
        lay_out(
            "Still/Neutral/ID0003.JPG",
            "Still/Smile/ID0003.JPG",
            "P2L_S1_C1/0003/00000010.pgm",
            "P2L_S1_C1/0003/00000009.pgm",
            "P2L_S1_C1/00000009.jpg",
            "P2E_S2_C3.1/0003/00000020.pgm",
            "P2E_S2_C3.2/0003/00000030.pgm",
        )
    )
    assert dataset.people == ["0003"]
    assert dataset.still("0003").path.parent.name == "Neutral"
    assert [len(each) for each in dataset.recordings("0003")] == [1, 1, 2]
    assert {(shot.camera, shot.cropped) for shot in dataset.probes("0003")} == {
        ("P2L_C1", True),
        ("P2E_C3", True),
    }
    assert dataset.frame_rate == 30


def test_cox(lay_out):
    dataset = load_dataset(
        lay_out(
            "COX-S2V-Still/20110318_0001_0000.JPG",
            "COX-S2V-Video/video1/20110318_0001/1.bmp",
            "COX-S2V-Video/video1/20110318_0001/2.bmp",
            "COX-S2V-Video/video2/20110318_0001/1.bmp",
        )
    )
    assert dataset.people == ["20110318_0001"]
    assert tracks(dataset, "20110318_0001") == [["1.bmp", "2.bmp"], ["1.bmp"]]
    assert [shot.camera for shot in dataset.shots] == ["", "video1", "video1", "video2"]


def test_stills_probes_and_generic(lay_out):
    dataset = load_dataset(
        lay_out("stills/a.png", "probes/a/1.png", "probes/a/2.png", "generic/g/1.png")
    )
    assert tracks(dataset, "a") == [["1.png", "2.png"]]
    assert [shot.person for shot in dataset.passers_by] == ["g"]


def test_a_manifest(lay_out):
    people = (
        "ID;Photo;Role;Track;Camera;Group;Condition;Frame\n"
        "a;3.jpg;;t;door;;Occlusion;9\n"
        "a;2.jpg;probe;t;door;tall;;4\n"
        "a;1.jpg;Still\n"
        "b;4.jpg;calibration\n"
    )
    dataset = load_dataset(
        lay_out("1.jpg", "2.jpg", "3.jpg", "4.jpg", people=people) / "people.csv"
    )
    assert dataset.still("a").path.name == "1.jpg"
    assert tracks(dataset, "a") == [["2.jpg", "3.jpg"]]
    last = dataset.shots[-1]
    assert (last.camera, last.group, last.condition) == ("door", "tall", "occlusion")
    assert [shot.person for shot in dataset.passers_by] == ["b"]


def test_a_video_finds_its_boxes_and_stills(lay_out):
    boxes = "frame;person;x;y;w;h\n7;a;1,5;2;30;40\n3;a;1;2;30;40\n"
    dataset = load_dataset(lay_out("door.mp4", "stills/a.jpg", door_faces=boxes) / "door.mp4")
    ((early, late),) = dataset.recordings("a")
    assert (early.frame, late.frame, late.box) == (3, 7, Box(1.5, 2, 30, 40))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,9.jpg", "line 3: '9.jpg' was not found"),
        ("a,1.jpg,listed", "line 3: the role is 'listed'"),
        ("a,1.jpg,calibration", "'a' is in both the test and the calibration"),
        ("a,door.mp4", "line 3: the row has no frame"),
        ("a,door.mp4,,-1", "frames count from 0"),
        ('a,door.mp4,,"1,200"', "write 1200 or 1.200"),
        ("a,1.jpg,,,1,2,3", "the row has no height"),
        ("a,1.jpg,,,1,2,0,4", "have to be above 0"),
        ("a,1.jpg,,,nan,2,3,4", "not a plain number"),
    ],
)
def test_a_bad_row_stops_it_with_the_line_and_the_cause(lay_out, row, message):
    people = f"id,photo,role,frame,x,y,width,height\na,1.jpg\n{row}\n"
    with pytest.raises(InvalidInputError, match=message):
        load_dataset(lay_out("1.jpg", "door.mp4", people=people) / "people.csv")


@pytest.mark.parametrize(
    ("path", "message"),
    [("nothing", "does not exist"), ("door.mp4", "needs face boxes"), (".", "name the video")],
)
def test_what_is_missing_is_named(lay_out, path, message):
    with pytest.raises(InvalidInputError, match=message):
        load_dataset(lay_out("door.mp4") / path)
