"""What `sign` and `verify` check in a run folder, which may come from anyone."""
