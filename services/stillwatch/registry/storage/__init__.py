"""The database itself: connections, transactions and its files."""
