"""Keys, their scopes, and the audit log."""
