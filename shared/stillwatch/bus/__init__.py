"""How services are served and called: on gRPC, on NATS, or within one process."""
