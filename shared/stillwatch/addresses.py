"""The addresses of streams, which often hold a password. No message here repeats one."""

from urllib.parse import quote, urlsplit

from stillwatch.errors import InvalidInputError

SCHEMES = ("rtsp", "rtsps", "http", "https")
MOST_ADDRESS_BYTES = 1000
"""FFmpeg cuts a longer one short."""

PASSWORD_MARK = "{password}"


def shown_address(url: str) -> str:
    """The scheme, host and port: cameras put passwords in the path and the query too."""
    scheme, _, rest = url.partition("://")
    if scheme.lower() in SCHEMES and scheme not in SCHEMES:
        raise InvalidInputError(f"write the address's {scheme}:// in lower case")
    if scheme not in SCHEMES or not rest:
        raise InvalidInputError(
            f"a stream's address starts with {'://, '.join(SCHEMES)}:// and a host"
        )
    if " " in url or not url.isprintable() or len(url.encode()) > MOST_ADDRESS_BYTES:
        raise InvalidInputError(
            f"a stream's address has no spaces or line breaks, and at most {MOST_ADDRESS_BYTES} "
            "bytes; write a space as %20"
        )
    try:
        parts = urlsplit(url)
        # With an `@` further on, what looks like the host may be part of a password.
        plain = parts.hostname and parts.port != 0 and url.count("@") == parts.netloc.count("@")
    except ValueError:
        plain = False
    if not plain:
        raise InvalidInputError(
            "the address's host and port cannot be made out; in a password or a path, write "
            "/ as %2F, ? as %3F, # as %23, [ as %5B, ] as %5D and @ as %40"
        )
    return f"{scheme}://{parts.netloc.rpartition('@')[2]}"


def with_password(url: str, password: str) -> str:
    """The address with the password in place of its mark, or else after its user's name."""
    escaped = quote(password, safe="")
    if PASSWORD_MARK in url:
        return url.replace(PASSWORD_MARK, escaped)
    shown_address(url)
    if not (parts := urlsplit(url)).username or parts.password:
        raise InvalidInputError(
            f"the address has no place for the password: write it as rtsp://USER@HOST/..., "
            f"or put {PASSWORD_MARK} where it goes"
        )
    start, _, end = url.rpartition("@")
    return f"{start.removesuffix(':')}:{escaped}@{end}"
