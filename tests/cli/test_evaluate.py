import json
import shutil

import pytest
import typer
from typer.testing import CliRunner

from stillwatch.cli.evaluate import evaluate
from stillwatch.errors import InvalidInputError

app = typer.Typer()
app.command()(evaluate)


@pytest.fixture(scope="module")
def people(orl, tmp_path_factory):
    """A folder per person, with a manifest of the same photos."""
    root = tmp_path_factory.mktemp("people")
    rows = ["id;photo;group"]
    for index, (person, paths) in enumerate(list(orl.items())[:6]):
        (root / person).mkdir()
        for path in paths[:3]:
            shutil.copy(path, root / person)
            rows.append(f"{person};{person}\\{path.name};{['<i>A</i>', '[/B]'][index % 2]}")
    (root / "people.csv").write_text("\n".join(rows))
    return root


@pytest.fixture
def run(models, tmp_path):
    def invoke(*arguments, **variables):
        env = {"STILLWATCH_MODELS": str(models.folder), "STILLWATCH_HOME": str(tmp_path / "home")}
        arguments = [*map(str, arguments), "--repeats", "2"]
        result = CliRunner().invoke(app, arguments, env=env | variables, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoke


def test_a_manifest_gives_tables_by_group_and_a_page(run, people, tmp_path):
    text = run(people / "people.csv", "--html", tmp_path / "report.html")
    assert "Screening on people.csv" in text
    assert "<i>A</i>" in text
    assert "[/B]" in text
    page = (tmp_path / "report.html").read_text()
    assert "&lt;i&gt;A&lt;/i&gt;" in page
    assert page.count("<img") == 4
    assert not (tmp_path / "home").exists()


def test_json_is_one_line_that_the_same_seed_gives_again(run, people):
    arguments = people, "--json", "--listed", 2, "--false-alarm-rate", "2%", "--seed", 4
    (line,) = run(*arguments, STILLWATCH_DETECTOR="cascade").splitlines()
    report = json.loads(line)
    assert (report["detector"], report["people"], report["seed"]) == ("cascade", 6, 4)
    first = report["tables"][0]["rows"][0]
    assert (first["Listed"], first["Method"], first["Setting"]) == (2, "deep", "2%")
    assert first["Missed"]["value"] < 0.2
    assert run(*arguments, "--detector", "cascade") == line + "\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--protocol", "best"], "choose from .*screening"),
        (["--recognizer", "best"], "no recognizer named 'best'"),
        (["--protocol", "screening", "--option", "size"], "NAME=VALUE"),
        (["--option", "size=3"], "bad option for deep: size"),
        (["--false-alarm-rate", "5"], "write it like 0.3% or 0.003"),
        (["--false-alarm-rate", "nan"], "write it like"),
        (["--html", "no/such/folder/report.html"], "cannot be written"),
        (["--recognizer", "eigenfaces", "--calibration-people", "0"], "--passers-by"),
        (["--protocol", "gabor", "--scale", "0.5"], "go with the screening protocol"),
    ],
)
def test_a_mistake_is_named(run, people, arguments, message):
    with pytest.raises(InvalidInputError, match=message):
        run(people, *arguments)
