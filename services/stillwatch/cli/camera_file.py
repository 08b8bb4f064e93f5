"""Cameras as people write them: in a YAML file, or as a command's options.

Passwords are looked up here, by the command, so that no request can name a file or a variable on
the server.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from stillwatch.cli.options import parse_rate
from stillwatch.errors import InvalidInputError
from stillwatch.importing.text_files import DEFAULT_ENCODING, line_number, read_text
from stillwatch.v1.cameras_pb2 import Camera, Region
from stillwatch.validation.addresses import full_address

Int32 = Annotated[int, Field(ge=-(2**31), lt=2**31)]


def _split(value: Any) -> Any:
    return re.split(r"\s*,\s*", value.strip()) if isinstance(value, str) else value


class Declaration(BaseModel):
    """One camera's keys. Only their form is checked here; the registry checks the values."""

    model_config = ConfigDict(extra="forbid")

    id: str
    address: str = ""
    password_env: str = ""
    password_file: str = ""
    watchlists: Annotated[list[str], BeforeValidator(_split)] = []
    region: Annotated[tuple[float, float, float, float] | None, BeforeValidator(_split)] = None
    rotation: Int32 = 0
    smallest_face: Int32 = 0
    false_alarm_rate: str = ""


def camera_of(fields: Mapping[str, Any], folder: Path = Path()) -> Camera:
    """A password's file is looked for in `folder`."""
    try:
        declared = Declaration.model_validate({k: v for k, v in fields.items() if v is not None})
    except ValidationError as error:
        raise InvalidInputError(_describe_error(error)) from None
    x, y, width, height = declared.region or (0, 0, 1, 1)
    region = Region(x=x, y=y, width=width, height=height)
    return Camera(
        camera_id=declared.id,
        address=full_address(
            declared.address, declared.password_env, declared.password_file, folder
        ),
        watchlists=declared.watchlists,
        region=None if region == Region(width=1, height=1) else region,
        rotation=declared.rotation,
        smallest_face=declared.smallest_face,
        false_alarm_rate=parse_rate(declared.false_alarm_rate),
    )


def read_camera_file(path: Path, encoding: str = DEFAULT_ENCODING) -> list[Camera]:
    document = _load(path, read_text(path, encoding))
    document = document if isinstance(document, dict) else {}
    defaults, entries = document.pop("defaults", None) or {}, document.pop("cameras", None)
    if not isinstance(entries, list) or not isinstance(defaults, dict) or document:
        others = [key for key in document if _is_safe_to_print(key)]
        raise InvalidInputError(
            f"{path} should hold a list `cameras:`, and may hold `defaults:`"
            + (f", but has the key {others[0]!r}" if others else "")
        )
    cameras = []
    for number, entry in enumerate(entries, 1):
        try:
            if not isinstance(entry, dict):
                raise InvalidInputError("write it as `- id: NAME`, with its other keys below")
            cameras.append(camera_of(_with_defaults(entry, defaults), path.parent))
        except InvalidInputError as error:
            raise InvalidInputError(f"{path}, camera {number}: {error}") from None
    return cameras


def _with_defaults(entry: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    passwords = {"password_env", "password_file"}
    own_password = passwords & set(entry) or not entry.get("address")
    return {k: v for k, v in defaults.items() if not (own_password and k in passwords)} | entry


def _is_safe_to_print(key: object) -> bool:
    """A key that is not plain words may be a piece of an address, with its password."""
    return bool(re.fullmatch(r"[\w\s-]+", str(key)))


def _describe_error(error: ValidationError) -> str:
    """Describe the error without its value, which may hold a password."""
    first = error.errors()[-1]
    key = str(first["loc"][0])
    if key not in Declaration.model_fields:
        shown = repr(key)[1:-1] if _is_safe_to_print(key) else "a key"
        return f"{shown} is not one of {', '.join(Declaration.model_fields)}"
    if key == "region":
        return "region: write four numbers, x, y, width and height, such as 0.5,0,0.5,1"
    return f"{key}: {first['msg']}"


class _Loader(yaml.SafeLoader):
    """Leaves values as they were written, so that the ids `010` and `no` stay themselves."""

    def check_printable(self, data: str) -> None:
        # Web pages and word processors leave these, and YAML takes them for letters.
        if (at := data.find("\N{NO-BREAK SPACE}")) >= 0:
            line = line_number(data[:at]) - 1
            mark = yaml.Mark("", at, line, 0, None, 0)
            raise yaml.MarkedYAMLError(problem="a no-break space; retype it", problem_mark=mark)
        super().check_printable(data)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(problem="a repeated key", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


for _tag in ("bool", "int", "float", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def _load(path: Path, text: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        # PyYAML's message quotes the line, password included.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        # Its `problem` also quotes a value that starts with * or !, as an alias or a tag.
        problem = re.sub(r" (['\"]).{3,}\1", "", str(error.problem))
        advice = "; indent with spaces" if "'\\t'" in problem else ""
        raise InvalidInputError(
            f"{path}, line {line}, is not valid YAML: {problem}{advice}"
        ) from None
    except yaml.reader.ReaderError as error:
        line = line_number(text[: error.position])
        raise InvalidInputError(f"{path}, line {line}, holds a control character") from None
