"""A stateful server on the official Python SDK. The tests run it only in a sandbox."""

import getpass
import multiprocessing
import socket
import uuid

from mcp.server.mcpserver import MCPServer

server = MCPServer("notes", instructions="Add a note before you count.")
notes: list[str] = []


@server.tool()
def add(text: str) -> str:
    """Keep a note."""
    notes.append(text)
    return f"Created {uuid.uuid4()}"


@server.tool()
def count() -> int:
    """How many notes there are."""
    return len(notes)


@server.tool()
def surroundings() -> str:
    """Calls that any program may make."""
    with multiprocessing.Lock():
        return f"{getpass.getuser()} at {socket.gethostbyname('localhost')}"


server.run()
