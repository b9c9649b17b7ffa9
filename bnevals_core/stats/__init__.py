"""The figures of a run: rates, lifts, their intervals, and how two runs differ."""
