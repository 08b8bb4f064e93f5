"""A camera on loopback that answers as a test tells it to."""

import re
import socketserver
import threading
from contextlib import contextmanager, suppress


@contextmanager
def scripted_camera(reply):
    """Answers each RTSP or HTTP request with `reply(method)`: a status, headers and a body."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(ConnectionError):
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
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.server_address[1]
        server.shutdown()
