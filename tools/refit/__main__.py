"""Fit every constant of `deep`'s decision rule: `python -m tools.refit DATA_FOLDER`.

It reads only the people whom tools/splits.py sets aside for fitting.
"""

import json
import sys
from pathlib import Path

from stillwatch.arrays import Arrays
from stillwatch.recognizers.deep.reference import BUILT_IN_FILE
from stillwatch.settings import Settings
from tools.refit.embeddings import embed
from tools.refit.fitting import fit


def write(arrays: Arrays) -> None:
    def text(name: str) -> str:
        digits = 3 if arrays[name].size > 1000 else 4
        return json.dumps(arrays[name].astype(float).round(digits).tolist(), separators=(",", ":"))

    lines = (f'  "{name}": {text(name)}' for name in arrays)
    BUILT_IN_FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write(fit(embed(Path(sys.argv[1]), Settings().model_files)))
    print(f"wrote {BUILT_IN_FILE}")
