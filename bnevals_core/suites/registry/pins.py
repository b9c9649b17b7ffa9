"""The registries that the user trusts. Each is pinned to its root key and to the newest index seen from it."""

import re

from bnevals_core.suites.errors import Code, EvalError
from bnevals_core.suites.ledger import Ledger
from bnevals_core.suites.packages.manifest import PublicKey
from bnevals_core.suites.registry.fetch import locate
from bnevals_core.suites.registry.index import Index, read_index
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.values import Value


class Pin(Value):
    """Where a registry is, who signs it, and how far it had got."""

    location: str
    root_key: PublicKey
    sequence: int
    digest: str


class Pins(Ledger):
    """Every registry, by the name that the user gave it."""

    file_name = "registries.json"
    registries: dict[str, Pin] = {}

    def find(self, name: str) -> Pin:
        """The pin of one registry."""
        if name not in self.registries:
            raise RefusedError(f"No registry is called {name}. Added: {', '.join(self.registries) or 'none'}.")
        return self.registries[name]


def add_registry(name: str, location: str, root_key: str) -> Index:
    """Pin a registry. Adding a name again can move it, but neither change its key nor take it back in time."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise RefusedError(f"{name!r} cannot name a registry: use up to 64 letters, digits, dots and dashes.")
    return _advance(name, locate(location), root_key)


def read_registry(name: str) -> Index:
    """The current index of a pinned registry."""
    pin = Pins.read().find(name)
    return _advance(name, pin.location, pin.root_key)


def remove_registry(name: str) -> None:
    """Forget a registry, with its key and its sequence."""
    with Pins.editing() as pins:
        pins.find(name)
        del pins.registries[name]


def _advance(name: str, location: str, root_key: str) -> Index:
    index, digest = read_index(location, root_key)
    with Pins.editing() as pins:
        if seen := pins.registries.get(name):
            if seen.root_key != root_key:
                message = (
                    f"{name} is pinned to another root key. To trust a new one, `bn-evals registry remove {name}`."
                )
                raise EvalError(Code.ROOT_KEY_CHANGED, message)
            if index.sequence < seen.sequence:
                raise EvalError(Code.ROLLBACK, f"{name} went back from index {seen.sequence} to {index.sequence}.")
            if index.sequence == seen.sequence and digest != seen.digest:
                raise EvalError(Code.EQUIVOCATION, f"{name} has signed two different indexes numbered {seen.sequence}.")
        pins.registries[name] = Pin(location=location, root_key=root_key, sequence=index.sequence, digest=digest)
    return index
