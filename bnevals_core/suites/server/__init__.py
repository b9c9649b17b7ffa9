"""Starts a confined MCP server and talks to it."""
