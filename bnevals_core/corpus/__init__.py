"""The owner's folder of cases: loading it, and checking it."""
