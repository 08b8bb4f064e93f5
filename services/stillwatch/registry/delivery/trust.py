"""Whose certificates are believed."""

import functools
import ssl


@functools.cache
def trusted(protocol: str) -> ssl.SSLContext:
    """The system's authorities, or those in SSL_CERT_FILE. Reading them takes tens of ms.

    Each protocol has a context of its own, since httpx sets the one it is given to HTTP.
    """
    return ssl.create_default_context()
