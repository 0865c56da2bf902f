"""Simulated cases with known truth: the worlds of the demo, the tests and the studies."""
