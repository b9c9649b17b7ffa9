"""The framework that an app is written in: one of the built-in four, or any list of npm packages."""

import re
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, ValidationError, model_validator

from bnevals_core.model.fields import CasePart, optional
from bnevals_core.model.javascript import Name
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.validation import problems_of

# A name from the registry, with a version, a range or a tag. Paths and addresses would make npm read or run other code.
_PACKAGE = re.compile(
    r"((?:@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*)(?:@[\w^~<>=*][\w.+^~<>=*| -]*)?(?<!\.tgz)(?<!\.tar)(?<!\.gz)"
)


class _BuiltIn(NamedTuple):
    """What the prompt says of a framework. How it is loaded is in `sandbox/frameworks`."""

    title: str
    imports: tuple[str, ...] = ()
    mount: str = ""
    jsx: str = ""


_BUILT_IN = {
    "basenative": _BuiltIn(
        "BaseNative",
        ("@basenative/runtime",),
        "import { hydrate } from '@basenative/runtime'; hydrate(document.getElementById('app'), {});",
    ),
    "react": _BuiltIn(
        "React",
        ("react", "react-dom", "react-dom/client"),
        "import { createRoot } from 'react-dom/client'; createRoot(document.getElementById('app')).render(null);",
        jsx="react",
    ),
    "vue": _BuiltIn("Vue", ("vue",), "import { createApp } from 'vue'; createApp({}).mount('#app');"),
    "vanilla": _BuiltIn("plain JavaScript"),
}


def _package_name(package: str) -> str:
    if not (found := _PACKAGE.fullmatch(package)):
        raise ValueError(f"{package!r} should be a package of the npm registry, such as preact or preact@10")
    return found[1]


class Framework(CasePart):
    """A name alone is a built-in framework, whose packages we pin. Any other lists its own."""

    name: Name
    packages: list[Annotated[str, AfterValidator(lambda package: _package_name(package) and package)]] = optional(
        default=[], description="npm packages, such as preact@10."
    )
    mount: str = optional("", "The line that mounts an empty app on #app, for the prompt.")
    jsx: str = optional("", "The package whose jsx-runtime JSX is compiled for. Without one, JSX is not compiled.")

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, data: Any) -> Any:
        return {"name": data.lower()} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _can_be_loaded(self) -> Self:
        if not self.packages and (self.name not in _BUILT_IN or self.mount or self.jsx):
            raise ValueError(
                f"the built-in frameworks are {', '.join(_BUILT_IN)}, by name alone. "
                'Any other lists its packages, as in { name = "Preact", packages = ["preact@10"] }'
            )
        if self.packages and self.key == "basenative":
            raise ValueError("BaseNative comes from the engine, so choose its version with --engine")
        if self.jsx and self.jsx not in self.imports:
            raise ValueError(f"jsx should name one of the packages: {', '.join(self.imports)}")
        return self

    def __hash__(self) -> int:
        return hash((self.name, *self.packages))

    @property
    def key(self) -> str:
        """Its name under a case's `starter`, and in a fixture's file name."""
        return self.name.lower()

    @property
    def title(self) -> str:
        """Its name as people read it."""
        return self.name if self.packages else _BUILT_IN[self.name].title

    @property
    def imports(self) -> tuple[str, ...]:
        """The names that the prompt offers."""
        return tuple(map(_package_name, self.packages)) or _BUILT_IN[self.name].imports

    @property
    def mount_line(self) -> str:
        """The line that mounts an empty app, or "" if there is none."""
        return self.mount if self.packages else _BUILT_IN[self.name].mount

    @property
    def jsx_source(self) -> str:
        """The package that JSX is compiled for, or "" if it is not compiled."""
        return self.jsx if self.packages else _BUILT_IN[self.name].jsx


FRAMEWORKS = {name: Framework(name=name) for name in _BUILT_IN}
BASENATIVE, REACT, VUE, VANILLA = FRAMEWORKS.values()

AnyFramework = Framework | str | dict[str, Any] | None
"""A framework, a built-in one's name, or the fields of one. None is BaseNative."""


def as_framework(framework: AnyFramework) -> Framework:
    """The framework that a caller means. Raises `RefusedError` if there is none such."""
    if isinstance(framework, Framework):
        return framework
    try:
        return BASENATIVE if framework is None else Framework.model_validate(framework)
    except ValidationError as error:
        raise RefusedError(f"Cannot use the framework {framework!r}: {'; '.join(problems_of(error))}") from None
