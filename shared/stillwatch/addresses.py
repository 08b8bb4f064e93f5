"""The addresses of streams, which often hold a password."""

from urllib.parse import urlsplit

from stillwatch.errors import InvalidInputError

SCHEMES = ("rtsp", "rtsps", "http", "https")


def shown_address(url: str) -> str:
    """The scheme, host and port: cameras put passwords in the path and the query too."""
    # Cut by hand first, as a password may hold an unescaped `/`, `?` or `#`.
    scheme, _, rest = url.partition("://")
    try:
        host = urlsplit("//" + rest.rpartition("@")[2]).netloc
    except ValueError:
        host = ""
    if scheme.lower() not in SCHEMES or not host:
        raise InvalidInputError(
            f"a stream's address starts with {'://, '.join(SCHEMES)}:// and a host"
        )
    return f"{scheme.lower()}://{host}"
