"""A trained method, packed for use without this package."""
