"""Extension packages: their manifest, files, signature, archive and installation."""
