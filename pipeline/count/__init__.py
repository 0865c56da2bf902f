"""From rows to counts. Nothing after this stage sees a row."""
