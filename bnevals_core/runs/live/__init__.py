"""Carries out a run: from a plan, through the preflight, to every model's answers in the journal."""
