"""The contracts that plugins are written against, and the loader that finds them."""
