"""The addresses of streams and receivers. They often hold a password, so no error quotes one."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote, urlsplit

from stillwatch.errors import InvalidInputError

SCHEMES = ("rtsp", "rtsps", "http", "https")
MAX_ADDRESS_BYTES = 1000
"""FFmpeg truncates a longer address."""

PASSWORD_PLACEHOLDER = "{password}"


def redacted_address(url: str, schemes: Sequence[str] = SCHEMES, what: str = "a stream") -> str:
    """Validate an address, and keep only its scheme, host and port. A path may hold a password."""
    scheme, _, rest = url.partition("://")
    if scheme.lower() in schemes and scheme not in schemes:
        raise InvalidInputError(f"write the address's {scheme}:// in lower case")
    if scheme not in schemes or not rest:
        raise InvalidInputError(
            f"{what}'s address starts with {'://, '.join(schemes)}:// and a host"
        )
    if " " in url or not url.isprintable() or len(url.encode()) > MAX_ADDRESS_BYTES:
        raise InvalidInputError(
            f"{what}'s address has no spaces or line breaks, and at most {MAX_ADDRESS_BYTES} "
            "bytes; write a space as %20"
        )
    try:
        parts = urlsplit(url)
        # With an `@` further on, what looks like the host may be part of a password.
        valid = parts.hostname and parts.port != 0 and url.count("@") == parts.netloc.count("@")
    except ValueError:
        valid = False
    if not valid:
        raise InvalidInputError(
            "the address's host and port cannot be made out; in a password or a path, write "
            "/ as %2F, ? as %3F, # as %23, [ as %5B, ] as %5D and @ as %40"
        )
    return f"{scheme}://{parts.netloc.rpartition('@')[2]}"


def with_password(
    url: str, password: str, schemes: Sequence[str] = SCHEMES, what: str = "a stream"
) -> str:
    """The address with the password in place of {password}, or else after the user name."""
    escaped = quote(password, safe="")
    if PASSWORD_PLACEHOLDER in url:
        return url.replace(PASSWORD_PLACEHOLDER, escaped)
    redacted_address(url, schemes, what)
    if not (parts := urlsplit(url)).username or parts.password:
        raise InvalidInputError(
            f"the address has no place for the password: write it as {schemes[0]}://USER@HOST/..., "
            f"or put {PASSWORD_PLACEHOLDER} where it goes"
        )
    start, _, end = url.rpartition("@")
    return f"{start.removesuffix(':')}:{escaped}@{end}"


def full_address(
    address: str,
    password_env: str,
    password_file: str,
    folder: Path = Path(),
    schemes: Sequence[str] = SCHEMES,
    what: str = "a stream",
) -> str:
    """Add the password from a variable, or from a file in `folder`. Servers must not call this."""
    if password_env and password_file:
        raise InvalidInputError("give the password's variable or its file, not both")
    # Errors quote neither name, in case the user gave the password itself by mistake.
    if password_env:
        if not (password := os.environ.get(password_env, "")):
            raise InvalidInputError("the password's variable is not set")
    elif password_file:
        try:
            file = folder / Path(password_file).expanduser()
            password = file.read_text("utf-8-sig").rstrip("\r\n")
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", "it is not UTF-8")
            raise InvalidInputError(f"the password's file cannot be read: {cause}") from None
    elif PASSWORD_PLACEHOLDER in address:
        raise InvalidInputError(f"the address has {PASSWORD_PLACEHOLDER}, but no password is named")
    else:
        return address
    return with_password(address, password, schemes, what)
