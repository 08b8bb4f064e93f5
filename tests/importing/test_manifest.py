import codecs
import csv
import io
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.errors import InvalidInputError
from stillwatch.importing.manifest import is_video, photos_in, read_entries

PLAIN = "id,name,photo,watchlists\n007,Zoë Müller,faces/zoë.jpg,staff\n8,Al,faces/al.jpg,\n"
EXPECTED = [("007", "Zoë Müller", "zoë.jpg", ("staff",), ""), ("8", "Al", "al.jpg", (), "")]


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    root = tmp_path_factory.mktemp("manifest")
    touch(root, "faces/zoë.jpg", "faces/al.jpg", "empty/notes.txt")

    def entries(content, *encoding):
        (root / "people.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_entries(root / "people.csv", *encoding)

    return entries


def test_photos_come_in_natural_order_without_stray_files(tmp_path):
    photos = ["2.JPG", "10.heic", "B/1.png", "c/9/1.pgm", "c/10/1.webp"]
    strays = [".DS_Store", "Thumbs.db", "._2.JPG", "__MACOSX/2.JPG", ".cache/1.jpg", "clip.mp4"]
    touch(tmp_path, *photos, *strays)
    (tmp_path / "c/loop").symlink_to(tmp_path)
    assert photos_in(tmp_path) == [tmp_path / name for name in photos]
    assert photos_in(tmp_path / "Thumbs.db") == [tmp_path / "Thumbs.db"]
    assert is_video(Path("CLIP.MOV"))


def test_a_stem_or_a_sub_folder_is_the_id(tmp_path):
    touch(tmp_path, "al.b.jpg", "bo/old/1.jpg", "bo/walk.mp4", "zoe\u0308.png")
    assert [each.person_id for each in read_entries(tmp_path)] == ["al.b", "bo", "bo", "zoë"]
    assert [each.person_id for each in read_entries(tmp_path / "bo/walk.mp4")] == ["walk"]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-32"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        codecs.BOM_UTF16_BE + PLAIN.encode("utf-16-be"),
        PLAIN.replace("\n", "\r"),
        "sep=;\r\n" + PLAIN.replace(",", ";").replace("\n", ";;\r\n"),
        "Staff, March\n\n" + PLAIN.replace("\n", "\n,,,\n") + "# the end\n",
        PLAIN.replace(",", " ,\u00a0"),
        PLAIN.replace("id,name,photo,watchlists", "Person ID,Full Name,FileName,List"),
        PLAIN.replace("\n8", "\nid,name,photo,watchlists\n8"),
        PLAIN.replace("faces/", "Faces\\"),
        PLAIN.replace("ë", "e\u0308"),
        PLAIN.replace("007", '="007"'),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(read, content):
    entries = read(content)
    assert [(e.person_id, e.name, e.path.name, e.watchlists, e.error) for e in entries] == EXPECTED


@given(
    st.lists(
        st.text("abÉñß李Ж€\N{MINUS SIGN}'\",;|-", min_size=1, max_size=12), min_size=1, max_size=4
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_name_that_a_csv_writer_saves_comes_back(read, names, delimiter, encoding):
    text = io.StringIO()
    rows = [["id", "name", "photo"], *([at, name, "faces/al.jpg"] for at, name in enumerate(names))]
    csv.writer(text, delimiter=delimiter).writerows(rows)
    assert [entry.name for entry in read(text.getvalue().encode(encoding))] == names


def test_lists_other_columns_and_folders(read):
    first, second = read('id,person,photo,lists,Hair Color\n1,Al,faces,"a; b,a",red\n')
    assert (first.person_id, first.watchlists) == ("1", ("a", "b"))
    assert first.extra == {"person": "Al", "hair_color": "red"}
    assert second.path.name == "zoë.jpg"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (",faces/al.jpg", "no id"),
        ("1,", "names no photo"),
        ("1,faces/bo.jpg", "'faces/bo.jpg' was not found"),
        ("1," + "x" * 300, "was not found"),
        ("1,empty", "holds no photos"),
        ("1,https://example.org/al.jpg", "web address"),
        ("1.23E+11,faces/al.jpg", "rounded the id"),
        ("Doe, Al,faces/al.jpg", "3 cells under 2 headings"),
    ],
)
def test_a_bad_row_says_why_and_the_rest_go_on(read, row, message):
    bad, good = read(f"id,photo\n\n{row}\n2,faces/al.jpg\n")
    assert message in bad.error
    assert bad.id_in_doubt == (not row.startswith("1,"))
    assert bad.columns == good.columns == {"id", "photo"}
    assert bad.origin.endswith("people.csv, line 3")
    assert (good.person_id, good.error) == ("2", "")


def test_an_open_quote_does_not_swallow_people_silently(read):
    (entry,) = read('id,photo,name\n1,faces/al.jpg,"Al\n2,faces/al.jpg,Bo\n')
    assert "quote is not closed" in entry.error


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("1,faces/al.jpg\n", "add a header such as `id,photo`"),
        ("id,photo\n", "no rows under its header"),
        ("id,image,file\n1,a,b\n", "'image' and 'file' could both be `photo`"),
        (b"PK\x03\x04", "is a workbook"),
        ("id,photo\n".encode("utf-16-le"), "line 1, holds a NUL .* --encoding utf-16-le"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(read, content, message):
    with pytest.raises(InvalidInputError, match=message):
        read(content)


@pytest.mark.parametrize("module", ["stillwatch.importing.manifest", "stillwatch.cli.evaluate"])
def test_importing_loads_no_numpy(module):
    code = f"import sys, {module}; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_reason_and_an_expiry_date(read):
    rows = [
        '1,faces/al.jpg,"Barred,\n by order",2028-02-01',
        "2,faces/al.jpg,,",
        "3,faces,,1/2/2028",
    ]
    dated, plain, unclear = read("\n".join(["id,photo,Reason,Expiry date", *rows]))
    assert dated.reason == "Barred, by order"
    assert dated.expires == datetime(2028, 2, 1, 23, 59, 59).astimezone()
    assert (plain.reason, plain.expires, plain.error) == ("", None, "")
    assert unclear.origin.endswith("line 5")
    assert "'1/2/2028' is ambiguous; write 2028-01-02 or 2028-02-01" in unclear.error


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Zoë", "windows-1252"), ("Łukasz", "cp1250"), ("Иван", "cp1251"), ("山田太郎", "shift-jis")],
)
def test_a_code_page_is_read_only_when_it_is_named(read, name, encoding, newline):
    content = f"id,name,photo{newline}1,{name},faces/al.jpg{newline}".encode(encoding)
    with pytest.raises(InvalidInputError, match=r"line 2, is not UTF-8.*--encoding"):
        read(content)
    assert [entry.name for entry in read(content, encoding)] == [name]


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_one_row_in_another_encoding_does_not_change_how_the_others_are_read(read, mark):
    rows = "id,photo\nJosé,faces/al.jpg\n".encode() + "Ève,faces/al.jpg\n".encode("cp1252")
    with pytest.raises(InvalidInputError, match=r"line 3, is not UTF-8.*--encoding"):
        read(mark + rows)


def test_a_byte_order_mark_overrides_the_option_and_an_unknown_encoding_is_refused(read):
    assert read(PLAIN.encode("utf-8-sig"), "windows-1252")[0].name == "Zoë Müller"
    for unknown in ("ansi-ish", "hex", ""):
        with pytest.raises(InvalidInputError, match="is unknown"):
            read(PLAIN, unknown)


def test_one_id_with_two_names_is_refused(read):
    rows = [f"{row},faces/al.jpg" for row in ("1,Al", "2,Bo", "1,Cy", "2,", "2,BO")]
    errors = [entry.error for entry in read("\n".join(["id,name,photo", *rows]))]
    assert [bool(error) for error in errors] == [True, False, True, False, False]
    assert "one name on line 2 and another on line 4" in errors[0]


def test_no_picture_in_a_folder_is_passed_over_in_silence(tmp_path):
    touch(tmp_path, "al.jpg", "al.NEF", "bo.CR2", "consent.pdf", "README")
    (tmp_path / "cy").write_bytes(b"\xff\xd8\xff\xe0")
    (tmp_path / "di.jpg").symlink_to("gone.jpg")
    os.mkfifo(tmp_path / "pipe.jpg")
    assert [each.name for each in photos_in(tmp_path)] == ["al.jpg", "bo.CR2", "cy", "di.jpg"]


def test_names_in_any_script_survive_an_ascii_locale(tmp_path):
    touch(tmp_path, "김.jpg")
    (tmp_path / "a.csv").write_text("id,photo\n김,김.jpg\n", "utf-8")
    code = (
        "import sys, pathlib, stillwatch.importing.manifest as m\n"
        "for e in (m.read_entries(pathlib.Path(p))[0] for p in sys.argv[1:]):\n"
        "    assert (e.person_id, e.error) == (chr(0xAE40), ''), e"
    )
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-c", code, tmp_path, tmp_path / "a.csv"]
    subprocess.run(command, check=True, env=os.environ | locale)
