"""Simulation studies with known truth. Each prints the Markdown tables that the docs show."""
