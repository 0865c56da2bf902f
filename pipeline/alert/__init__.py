"""Alerts, replayed from the counts in the order in which their evidence arrived."""
