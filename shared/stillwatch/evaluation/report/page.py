"""A report as one page of HTML, which needs no other file and runs no script."""

import base64
from importlib.resources import files

import jinja2

from stillwatch.evaluation.report.content import Report, cell_text, printable
from stillwatch.evaluation.report.drawing import draw


def as_html(report: Report) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = files("stillwatch.evaluation.report").joinpath("page.html").read_text("utf-8")
    return environment.from_string(template).render(
        report=report,
        result=report.result,
        drawings=[base64.b64encode(draw(plot)).decode() for plot in report.result.plots],
        cell_text=cell_text,
    )
