"""`bn-evals corpus edit`: the page on which a person writes cases, and its server."""
