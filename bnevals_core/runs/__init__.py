"""Makes runs: by asking models, by merging and by rescoring."""
