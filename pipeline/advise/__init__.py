"""Proposals for the user to act on. Nothing here changes the monitor."""
