"""Which processes are running, and what each of them holds."""
