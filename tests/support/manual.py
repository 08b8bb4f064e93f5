"""The examples in the project's pages, for tests to run as they are written."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def code_blocks(page, language="sh"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
