"""Alerts: raising, finding and reviewing them."""
