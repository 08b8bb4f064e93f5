"""Requests with odd values in every field, made from the protos' descriptors."""

import importlib
import math
import pkgutil
import re

from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message_factory import GetMessageClass

import stillwatch.v1
from stillwatch.v1.access_pb2 import access

TEXTS = [
    *["", " ", "default", "s05", "door", "é李😀", "a.b *>", "../..", "%s{0}%", "'\";--", "=1+1"],
    *["a\0b", "a\r\nb", "\u202e", "x" * 199, "x" * 70_000, "-1", "9" * 30, "1:2", "AAAA", "{}"],
]
NO_PLACES = ["", " ", "a\0b", "%s{0}%", "'\";--"]
"""For fields that name a place to connect to. Not one can be taken for a host."""

FLOATS = [0, 0.001, 0.5, 1, -1, 1e-320, 1e30, math.inf, -math.inf, math.nan]
WHOLE = [0, 1, 2, 90, 1001, 2**31 - 1]
NUMBERS = {
    Field.CPPTYPE_INT32: [*WHOLE, -1, -(2**31)],
    Field.CPPTYPE_UINT32: [*WHOLE, 2**32 - 1],
    Field.CPPTYPE_INT64: [*WHOLE, -1, 4 * 10**9, 253_402_300_799, 2**63 - 1, -(2**63)],
    Field.CPPTYPE_UINT64: [*WHOLE, 2**64 - 1],
    Field.CPPTYPE_FLOAT: FLOATS,
    Field.CPPTYPE_DOUBLE: FLOATS,
    Field.CPPTYPE_BOOL: [False, True],
    Field.CPPTYPE_ENUM: [0, 1, 2, 3, 99, -1],
}


def public_methods():
    names = [each.name for each in pkgutil.iter_modules(stillwatch.v1.__path__)]
    modules = [importlib.import_module(f"stillwatch.v1.{n}") for n in names if n.endswith("_pb2")]
    services = [each for module in modules for each in module.DESCRIPTOR.services_by_name.values()]
    methods = [method for service in services for method in service.methods]
    return [method for method in methods if method.GetOptions().HasExtension(access)]


def random_request(method, rng, files, known):
    """`files` fill fields of bytes. `known` gives ids that exist, by the field's name."""
    request = GetMessageClass(method.input_type)()
    # With few odd fields, a request gets past the first checks.
    _fill(request, rng, files, known, oddness=rng.choice([0.15, 0.4, 0.9]))
    return request


def _fill(message, rng, files, known, oddness):
    def value(field, names):
        if field.type == Field.TYPE_BYTES:
            return rng.choice(files)
        if field.type != Field.TYPE_STRING:
            return rng.choice(NUMBERS[field.cpp_type])
        if re.search("address|url|host|server|broker", field.name):
            return rng.choice(NO_PLACES)
        return rng.choice(names if names and rng.random() > oddness / 2 else TEXTS)

    for field in rng.sample(list(message.DESCRIPTOR.fields), len(message.DESCRIPTOR.fields)):
        names, held = known.get(field.name), getattr(message, field.name)
        needed = (names and not field.is_repeated) or field.type == Field.TYPE_BYTES
        nested = field.message_type and not field.message_type.full_name.startswith("google.")
        if rng.random() > (0.9 if needed or nested else oddness):
            continue
        if field.message_type and field.message_type.GetOptions().map_entry:
            key, item = field.message_type.fields
            if not item.message_type:
                held[value(key, None)] = value(item, None)
        elif field.message_type:
            for each in [held.add(), held.add()] if field.is_repeated else [held]:
                each.SetInParent()
                _fill(each, rng, files, known, oddness if nested else 0.9)
        elif field.is_repeated:
            held.extend(value(field, names) for _ in range(rng.choice([1, 2, 5])))
        else:
            setattr(message, field.name, value(field, names))
