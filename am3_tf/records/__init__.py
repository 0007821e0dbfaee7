"""The stored format of prepared data."""
