import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


def test_every_dependency_is_held_below_a_major_version_and_pinned_within_its_bounds():
    pins = [Requirement(line) for line in (ROOT / "requirements.txt").read_text().splitlines()]
    for line in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        wanted = Requirement(line)
        assert "<" in {bound.operator for bound in wanted.specifier}, line
        versions = [next(iter(pin.specifier)).version for pin in pins if pin.name == wanted.name]
        assert versions, line
        assert all(version in wanted.specifier for version in versions), line
