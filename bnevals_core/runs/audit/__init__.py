"""Work on stored runs: merging, rescoring, signing and verifying."""
