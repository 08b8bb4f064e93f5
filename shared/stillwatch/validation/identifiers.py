"""The ids and names that users choose."""

import hashlib
import unicodedata

from stillwatch.errors import InvalidInputError
from stillwatch.limits import MAX_ID_CHARACTERS

DEFAULT_WATCHLIST = "default"


def shown_name(name: str) -> str:
    """Text that is safe on one line of a terminal, though a file's name may hold any bytes."""
    unsafe = ("Cc", "Cs", "Zl", "Zp")
    return "".join("\ufffd" if unicodedata.category(each) in unsafe else each for each in name)


def clean_text(text: str, what: str) -> str:
    """One spelling for text that looks the same: macOS, for one, splits accents from letters."""
    cleaned = unicodedata.normalize("NFC", text).strip()
    if len(cleaned) > MAX_ID_CHARACTERS:
        raise InvalidInputError(f"the {what} is longer than {MAX_ID_CHARACTERS} characters")
    if cleaned != shown_name(cleaned):
        raise InvalidInputError(f"the {what} {cleaned!r} holds a line break or control character")
    return cleaned


def clean_id(text: str, what: str = "person id") -> str:
    if cleaned := clean_text(text, what):
        return cleaned
    raise InvalidInputError(f"the {what} is empty")


def folded(watchlist: str) -> str:
    """The same for all spellings of a list's name that differ only in case or width."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", watchlist).casefold())


def person_key(person_id: str) -> int:
    """63 bits that stand for a person: they choose the shard, and outlive an erased id."""
    return int.from_bytes(hashlib.sha256(person_id.encode()).digest()[:8]) >> 1
