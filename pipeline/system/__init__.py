"""What the stages share of the machine: whole-file writes, DuckDB connections and threads."""
