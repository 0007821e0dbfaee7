"""Users' pictures and class names, turned into arrays."""
