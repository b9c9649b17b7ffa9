"""`python -m bnevals_core` is `bn-evals`."""

from bnevals_core.cli import main

main()
