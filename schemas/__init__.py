"""Settings, errors, the metric catalogue and the schemas of the input and of every table."""
