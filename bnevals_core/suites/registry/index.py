"""The format of a registry's `index.json`, and its verification."""

import re
from typing import Annotated, Any, Literal, Self

import semver
from pydantic import ConfigDict, Field, StringConstraints, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from bnevals_core.suites import canonical
from bnevals_core.suites.errors import Code, EvalError, refusing
from bnevals_core.suites.packages.files import sha256
from bnevals_core.suites.packages.manifest import PublicKey, Publisher
from bnevals_core.suites.reading import MIB, FormatOne
from bnevals_core.suites.registry.fetch import INDEX, fetch
from bnevals_core.suites.report import STANDARD_RUBRICS
from bnevals_core.suites.suite_file import MAX_CASES
from bnevals_core.support import jsontext, signing
from bnevals_core.support.values import Value

MAX_INDEX_BYTES = 8 * MIB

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
        if self.scorer != 1 or set(self.rubrics) != set(STANDARD_RUBRICS):
            raise ValueError(f"a registry takes scores only by scorer 1 and the rubrics {', '.join(STANDARD_RUBRICS)}")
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
