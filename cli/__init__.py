"""The command line: arguments in, text out. Commands import what they need, so `--help` is quick."""
