"""A registry's `index.json`: its format, fetching it within limits of size and time, and verifying it."""

import re
import time
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import semver
from pydantic import ConfigDict, Field, StringConstraints, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from bnevals_core.suites import canonical
from bnevals_core.suites.errors import Code, EvalError, refusing
from bnevals_core.suites.packages.files import sha256
from bnevals_core.suites.packages.package import PublicKey, Publisher
from bnevals_core.suites.reading import MIB, FormatOne, TooLargeError, read_limited
from bnevals_core.suites.suite_file import MAX_CASES, NIMBUS_RUBRICS
from bnevals_core.support import jsontext, signing
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.urls import is_loopback
from bnevals_core.support.values import Value

INDEX = "index.json"
_STALL_SECONDS = 20
_TOTAL_SECONDS = 300


def _is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def locate(typed: str) -> str:
    """The folder or URL that holds the index, in a form that works from any directory."""
    with refusing(Code.UNREADABLE, "The registry's location"):
        if _is_url(typed):
            parts = urlsplit(typed)
            if "@" in parts.netloc or parts.query or parts.fragment:
                raise RefusedError("a URL is saved and shown, so it cannot hold credentials, a query or a fragment.")
            return typed.removesuffix(f"/{INDEX}").rstrip("/")
        if typed.startswith("file://"):
            from urllib.request import url2pathname

            typed = url2pathname(urlsplit(typed).path)
        path = Path(typed).expanduser().resolve()
        return str(path.parent if path.name == INDEX else path)


def fetch(location: str, name: str, limit: int) -> bytes:
    """The file `name` of the registry at `location`."""
    address = f"{location}/{name}"
    with refusing(Code.UNREADABLE, address):
        try:
            return _download(address, limit) if _is_url(location) else read_limited(Path(address), limit)
        except TooLargeError as error:
            raise EvalError(Code.TOO_LARGE, f"{address}: {error}") from error


def _download(url: str, limit: int) -> bytes:
    import httpx

    deadline = time.monotonic() + _TOTAL_SECONDS
    data = bytearray()
    # Raw bytes and no redirects: a server can neither unpack a bomb here nor send us to another host.
    headers = {"Accept-Encoding": "identity"}
    try:
        with httpx.stream("GET", url, headers=headers, timeout=_STALL_SECONDS, trust_env=not is_loopback(url)) as reply:
            if reply.status_code != httpx.codes.OK:
                moved = f", to {reply.headers['location']}" if reply.has_redirect_location else ""
                raise ValueError(f"HTTP {reply.status_code}{moved}")
            for chunk in reply.iter_raw():
                data += chunk
                if len(data) > limit:
                    raise TooLargeError(limit)
                if time.monotonic() > deadline:
                    raise ValueError(f"took more than {_TOTAL_SECONDS} s")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ValueError(str(error) or type(error).__name__) from error
    return bytes(data)


MAX_INDEX_BYTES = 8 * MIB
# Every user must be able to check a published score. Scorer 1 is Nimbus's, which passes over the scores of scorer 2.
_RUBRICS_BY_SCORER = {
    1: NIMBUS_RUBRICS,
    2: (*NIMBUS_RUBRICS, "contains", "matches", "structured", "blocks", "listing", "any", "setup", "all-of"),
}

_Sha256 = Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")]


def release_folder(extension_id: str, version: str) -> str:
    """Where a release lies in a registry. Raises `ValueError` for names that are not safe in a path or a URL."""
    if not all(re.fullmatch(r"[A-Za-z0-9@_][A-Za-z0-9._-]*", part) for part in extension_id.split("/")):
        raise ValueError(f"the id {extension_id!r} should be letters, digits, dots and dashes, with / between parts")
    if not semver.Version.is_valid(version):
        raise ValueError(f"the version {version!r} should be a semantic version, such as 1.2.0")
    return f"extensions/{extension_id}/{version}"


class _Tally(Value):
    model_config = ConfigDict(extra="forbid", strict=True)

    cases: int = Field(ge=0, le=MAX_CASES)
    passed: int = Field(ge=0)


class Quality(_Tally):
    """A published score, which must follow from its own counts."""

    scorer: int
    score: int
    rubrics: dict[str, _Tally]

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        known = _RUBRICS_BY_SCORER.get(self.scorer, ())
        if not set(NIMBUS_RUBRICS) <= set(self.rubrics) <= set(known):
            raise ValueError(f"a registry takes scores only by the rubrics {', '.join(_RUBRICS_BY_SCORER[2])}")
        parts = self.rubrics.values()
        totals = (sum(part.cases for part in parts), sum(part.passed for part in parts))
        sound = self.cases and totals == (self.cases, self.passed) and all(part.passed <= part.cases for part in parts)
        if not sound or self.score != 100 * self.passed // self.cases:
            raise ValueError("the score does not follow from its counts")
        return self


class _Published(Value):
    model_config = ConfigDict(strict=True, alias_generator=to_camel)


class Release(_Published):
    """One version of an extension."""

    channel: Literal["stable", "beta"]
    name: str
    manifest: str
    package: str
    manifest_sha256: _Sha256
    package_sha256: _Sha256
    entry_hash: _Sha256
    package_size_bytes: int = Field(gt=0)
    published_at: str
    quality: Any = None
    """Read apart from the rest, so that one bad score does not spoil the index."""

    @property
    def score(self) -> int | None:
        """The registry's score, if it has a valid one."""
        try:
            return Quality.model_validate(self.quality).score
        except ValidationError:
            return None

    @property
    def why_no_score(self) -> str:
        """For a release whose `score` is None."""
        return "not evaluated" if self.quality is None else "invalid score"


class Listing(_Published):
    """An extension's publisher and releases."""

    publisher: Publisher
    versions: dict[str, Release]

    def newest(self) -> str:
        """The highest stable version, or the highest of all if none is stable."""
        return max(
            self.versions, key=lambda name: (self.versions[name].channel == "stable", semver.Version.parse(name))
        )


class Index(_Published):
    """All that a registry offers."""

    format: FormatOne
    root_key: PublicKey
    sequence: int = Field(gt=0)
    generated_at: str
    extensions: dict[str, Listing]

    @model_validator(mode="after")
    def _paths_are_the_usual_ones(self) -> Self:
        for extension_id, listing in self.extensions.items():
            if listing.publisher.key is None:
                raise ValueError(f"{extension_id} has no publisher key")
            for version, release in listing.versions.items():
                folder = release_folder(extension_id, version)
                if (release.manifest, release.package) != (f"{folder}/manifest.json", f"{folder}/package.tgz"):
                    raise ValueError(f"{extension_id} {version} points outside {folder}")
        return self

    def release(self, extension_id: str, version: str) -> Release | None:
        """One release, if it is listed."""
        listing = self.extensions.get(extension_id)
        return listing.versions.get(version) if listing else None


def read_index(location: str, root_key: str) -> tuple[Index, str]:
    """The index, and a digest of what was signed. Nothing in it is believed before the signature is."""
    address = f"{location}/{INDEX}"
    with refusing(Code.INDEX_INVALID, address):
        document = jsontext.parse_file(fetch(location, INDEX, MAX_INDEX_BYTES))
        if not isinstance(document, dict) or not isinstance(document.get("rootKey"), str):
            raise ValueError("has no rootKey")
        if document["rootKey"] != root_key:
            message = f"{address} names a root key other than the expected one ({signing.fingerprint(root_key)})."
            raise EvalError(Code.ROOT_KEY_CHANGED, message)
        if not canonical.is_signed_by(document, root_key):
            raise EvalError(Code.INDEX_SIGNATURE_INVALID, f"{address} is not what its root key signed.")
        return Index.model_validate(document), sha256(canonical.signed_bytes(document))
