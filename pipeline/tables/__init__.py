"""The builders of the published tables, and the privacy gate that every figure passes through."""
