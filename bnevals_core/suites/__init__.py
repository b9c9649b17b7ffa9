"""Scores MCP servers against suites of tool calls.

The formats of suites, packages and registries are those of Nimbus, an open-source agent that runs such servers.
"""
