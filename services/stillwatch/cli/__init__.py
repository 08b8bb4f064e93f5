"""The command line, which is also where the services are wired together."""
