"""The report: one HTML file, made from the published tables and nothing else."""
