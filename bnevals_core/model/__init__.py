"""Plain values, which every later layer passes around."""
