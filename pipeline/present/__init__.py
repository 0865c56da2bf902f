"""Text for people: sentences, the summary and the report."""
