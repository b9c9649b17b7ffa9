"""From a template to a verdict: the assertions' contract and the scorer."""
