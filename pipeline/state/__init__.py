"""What a model keeps between runs: its counts, its alert log and the choices that are made once."""
