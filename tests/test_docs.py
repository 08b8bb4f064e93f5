"""Every link in the Markdown files, and every page that the source names, leads somewhere."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.support.manual import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
SOURCE_FOLDERS = ("deploy", "protos", "services", "shared", "tests", "tools")


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    """The targets of a page's links and images, except those on other sites."""
    inline = [child for token in tokens(page) for child in token.children or ()]
    targets = [each.attrGet("href") or each.attrGet("src") for each in inline]
    return [each for each in targets if each and not urlsplit(each).scheme]


def anchors(page):
    """The anchors of a page's headings, as GitHub spells them."""
    parsed = tokens(page)
    headings = [parsed[at + 1] for at, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", each.content.lower()).replace(" ", "-") for each in headings}


def resolves(page, link):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_resolves(page):
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert set(PAGES) - linked == {ROOT / "README.md"}


def test_every_path_in_the_architecture_exists():
    text = (ROOT / "docs/architecture.md").read_text()
    paths = re.findall(r"`(\w+/[\w/.]+)`", text)
    roots = (ROOT, ROOT / "services/stillwatch", ROOT / "shared/stillwatch")
    assert paths
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []


def test_every_page_that_the_source_names_exists():
    named = {
        (str(file.relative_to(ROOT)), page.decode())
        for folder in SOURCE_FOLDERS
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and file.suffix != ".pyc"
        for page in re.findall(rb"(?<![\w/])docs/[\w/-]+\.\w+", file.read_bytes())
    }
    assert named
    assert sorted(pair for pair in named if not (ROOT / pair[1]).is_file()) == []
