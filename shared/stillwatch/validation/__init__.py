"""Checking and normalizing the values that users give: ids, rates, expiry dates, addresses."""
