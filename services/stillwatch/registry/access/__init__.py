"""Keys, what each may reach, and the audit log."""
