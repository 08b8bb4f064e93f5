"""Running services in a process: wiring, ports, readiness and draining."""
