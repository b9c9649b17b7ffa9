"""Scoring MCP servers against tool suites, and the packages and registries that carry them."""
