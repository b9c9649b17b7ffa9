"""`bn-evals keygen`: make a signing key."""

from bnevals_core.cli.keys import keygen

command = keygen
