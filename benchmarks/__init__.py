"""Speed comparisons and simulation studies. Run each with `python -m` from the project's root."""
