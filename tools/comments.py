"""The protos' comments, which generated code leaves out, for the OpenAPI document."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

NESTED = ("message_type", "nested_type", "enum_type", "service", "field", "value", "method")


def write_comments(descriptor_set: Path, folder: Path) -> None:
    """Write NAME_comments.json for each NAME.proto. The set has to hold source info."""
    for file in FileDescriptorSet.FromString(descriptor_set.read_bytes()).file:
        target = folder / f"{file.name.removesuffix('.proto')}_comments.json"
        target.write_text(json.dumps(comments_of(file), indent=1) + "\n")


def comments_of(file: FileDescriptorProto) -> dict[str, str]:
    """The file's comments, by full name. An enum's values are named under the enum."""
    texts = {
        tuple(place.path): " ".join(f"{place.leading_comments} {place.trailing_comments}".split())
        for place in file.source_code_info.location
    }
    return {name: texts[path] for name, path in _declared(file, file.package, ()) if texts[path]}


def _declared(
    parent: Any, name: str, path: tuple[int, ...]
) -> Iterator[tuple[str, tuple[int, ...]]]:
    for field, children in parent.ListFields():
        for index, child in enumerate(children if field.name in NESTED else ()):
            # A map's entry is made up by the compiler, and has no place in the source.
            if not (field.name == "nested_type" and child.options.map_entry):
                own = f"{name}.{child.name}", (*path, field.number, index)
                yield own
                yield from _declared(child, *own)
