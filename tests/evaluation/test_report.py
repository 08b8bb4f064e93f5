import base64
import json
import re
from xml.etree import ElementTree

import numpy as np
from rich.console import Console

from stillwatch.evaluation.estimates import Estimate
from stillwatch.evaluation.report.content import Report
from stillwatch.evaluation.report.page import as_html
from stillwatch.evaluation.report.terminal import for_terminal
from stillwatch.evaluation.result import Axis, Curve, Plot, Result, Table

NAME = r"_<b>[/red] $\x$ & 李"
ROWS = [
    [NAME, np.int64(1200), Estimate(0.0034, 0.001, (0.002, 0.0123))],
    ["bell\x07\x1b[2J", float("nan"), Estimate(0.5, 0.021)],
    ["none", 0.25, None],
]
PLOTS = [
    Plot(NAME, Axis(NAME, "log percent"), Axis("y", "log"), [Curve(NAME, [0, 0.1, 1], [0, 0, 0])]),
    Plot("Two", Axis("x"), Axis("y", from_zero=True), [Curve("c", np.ones(2), [0.5, 1], True)]),
]
TABLE = Table(NAME, ["Group", "Count", "Missed"], ROWS, NAME)
REPORT = Report(Result("Title", NAME, [TABLE], PLOTS, [NAME]), NAME, {"seed": 0, "options": NAME})


def test_the_terminal_shows_names_as_they_are_and_shares_in_percent():
    console = Console(width=100)
    with console.capture() as captured:
        console.print(for_terminal(REPORT))
    text = captured.get()
    assert text.count(NAME) == 6
    assert "0.34% (0.20\N{EN DASH}1.2)" in text
    assert "50.0% ± 2.1" in text
    assert "1,200" in text
    assert "\x07" not in text
    assert "\x1b[2J" not in text


def test_json_is_strict_and_keeps_full_precision():
    def refuse(constant):
        raise AssertionError(constant)

    content = json.loads(REPORT.to_json(), parse_constant=refuse)
    assert content["tables"][0]["rows"][0] == {
        "Group": NAME,
        "Count": 1200,
        "Missed": {"value": 0.0034, "error": 0.001, "interval": [0.002, 0.0123]},
    }
    assert content["plots"][1]["curves"][0]["x"] == [1, 1]
    assert (content["dataset"], content["seed"]) == (NAME, 0)


def test_the_page_needs_no_other_file_and_keeps_names_as_text():
    page = as_html(REPORT)
    assert "<b>" not in page
    assert "_&lt;b&gt;[/red]" in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert [source.partition(",")[0] for source in sources] == ["data:image/svg+xml;base64"] * 2
    drawing = ElementTree.fromstring(base64.b64decode(sources[0].partition(",")[2]))
    assert [text.strip() for text in drawing.itertext()].count(NAME) == 2
