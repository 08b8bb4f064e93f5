"""A camera on loopback that answers as a test tells it to."""

import re
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress

import trustme


@contextmanager
def scripted_camera(reply, tls=False):
    """Answers each RTSP or HTTP request with `reply(method)`: a status, headers and a body.

    With `tls` it has a certificate such as cameras come with: from an authority that nobody knows,
    and for a name other than its address.
    """

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(ConnectionError, ssl.SSLError):
                while first := self.rfile.readline().decode().split():
                    asked = b"".join(iter(lambda: self.rfile.readline().strip(), b""))
                    number = re.search(rb"CSeq: (\d+)", asked)
                    status, headers, body = reply(first[0])
                    self.wfile.write(
                        f"{first[-1]} {status}\r\nCSeq: {int(number[1]) if number else 0}\r\n"
                        f"{headers}Content-Length: {len(body)}\r\n\r\n".encode()
                        + body
                    )

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            trustme.CA().issue_cert("camera.invalid").configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.server_address[1]
        server.shutdown()
