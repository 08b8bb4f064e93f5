"""Run the six services as separate processes on a real NATS server, until Ctrl-C."""

import os
import signal
import sys
import time
from contextlib import closing, suppress

from tools.processes import Cluster

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main() -> None:
    ports = {"STILLWATCH_GRPC_PORT": "50051", "STILLWATCH_HTTP_PORT": "8080"}
    gateway = {name: os.environ.get(name, usual) for name, usual in ports.items()}
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    cluster = Cluster({}, echo=lambda line: print(line, end="", file=sys.stderr))
    with closing(cluster), suppress(KeyboardInterrupt):
        try:
            address = cluster.start_all(gateway=gateway)
            print(f"Stillwatch is up. Try: stillwatch status --server {address}", flush=True)
            while all(process.popen.poll() is None for process in cluster.processes.values()):
                time.sleep(0.5)
            sys.exit("A process has stopped, so the rest are stopping too.")
        except RuntimeError as error:
            sys.exit(str(error))
        finally:
            for number in STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)


if __name__ == "__main__":
    main()
