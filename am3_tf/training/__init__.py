"""The one trainer, and the folder that it writes."""
