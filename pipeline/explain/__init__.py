"""What changed since the baseline, how much of it each factor accounts for, and how to say so."""
