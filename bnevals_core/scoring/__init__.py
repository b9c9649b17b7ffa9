"""From a reply to a verdict: the case, extraction and the scorer."""
