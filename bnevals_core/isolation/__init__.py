"""The sandboxes, and the bundles that run in them."""
