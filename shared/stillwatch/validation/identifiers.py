"""The ids and names that users choose."""

import hashlib
import unicodedata

from stillwatch.errors import InvalidInputError
from stillwatch.limits import MAX_ID_CHARACTERS

DEFAULT_WATCHLIST = "default"


def terminal_safe(name: str) -> str:
    """Text that is safe on one line of a terminal, though a file's name may hold any bytes."""
    unsafe = ("Cc", "Cs", "Zl", "Zp")
    return "".join("\ufffd" if unicodedata.category(each) in unsafe else each for each in name)


def clean_text(text: str, what: str) -> str:
    """Validate text and normalize its Unicode, since macOS splits accents from their letters."""
    cleaned = unicodedata.normalize("NFC", text).strip()
    if len(cleaned) > MAX_ID_CHARACTERS:
        raise InvalidInputError(f"the {what} is longer than {MAX_ID_CHARACTERS} characters")
    if cleaned != terminal_safe(cleaned):
        raise InvalidInputError(f"the {what} {cleaned!r} holds a line break or control character")
    return cleaned


def clean_id(text: str, what: str = "person id") -> str:
    if cleaned := clean_text(text, what):
        return cleaned
    raise InvalidInputError(f"the {what} is empty")


def folded(watchlist: str) -> str:
    """A key for comparing names that ignores case and character width."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", watchlist).casefold())


def person_key(person_id: str) -> int:
    """A 63-bit hash of a person's id. It chooses their shard, and is kept after their erasure."""
    return int.from_bytes(hashlib.sha256(person_id.encode()).digest()[:8]) >> 1
