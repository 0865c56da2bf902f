"""Writing the tables where dashboards and people read them."""
