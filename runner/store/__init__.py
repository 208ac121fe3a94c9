"""The store: sweep.db, and the files beside it."""
