"""The builders of the published tables."""
