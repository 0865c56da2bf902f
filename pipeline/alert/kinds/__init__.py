"""One module for each kind of alert, named as in `schemas.names.KINDS`.

Each has `find(monitored: Monitored) -> Iterator[Alert]`, which gives all the alerts of that kind that the
counts support, resolved ones included. The log works out which of them are news.
"""
