"""Views of a run. They read its records and nothing else."""
