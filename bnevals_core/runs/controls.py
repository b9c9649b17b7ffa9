"""What arms in other frameworks need: a place after the baseline, a version, and cases that can be asked in them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from bnevals_core.model.arm import Arm
from bnevals_core.model.framework import Framework
from bnevals_core.runs.plan import ArmSpec
from bnevals_core.scoring.case import Case
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.support.errors import CorpusError, RefusedError
from bnevals_core.support.text import listed

AnyArm = TypeVar("AnyArm", Arm, ArmSpec)


def controls_last(arms: Iterable[AnyArm]) -> list[AnyArm]:
    """The arms in a table's order, in which the first is the baseline."""
    return sorted(arms, key=lambda arm: arm.is_control)


def frameworks_of(arms: Iterable[Arm]) -> list[Framework]:
    """Each framework that the arms ask in, once."""
    return list(dict.fromkeys(arm.framework for arm in arms))


def require_no_packages(arms: Iterable[Arm]) -> None:
    """Refuse a stored run's own frameworks, since whoever made the folder chose what npm would install."""
    if packages := [package for arm in arms for package in arm.framework.packages]:
        raise RefusedError(
            f"The run's arms need these from npm: {listed(packages)}. No package is installed on a folder's word. "
            "If they are the real frameworks, add --allow-packages."
        )


def with_versions(arms: Iterable[Arm], scorer: Scorer) -> list[Arm]:
    """The arms, each naming the version of its framework that `scorer` runs. That installs any that is missing."""
    return [
        arm.model_copy(update={"framework_version": scorer.framework_version(arm.framework)}) if arm.is_control else arm
        for arm in arms
    ]


def control_problems(cases: Iterable[Case], arms: Sequence[Arm]) -> Iterator[str]:
    """Why some of the cases cannot be asked in every arm."""
    templates, frameworks = [], frameworks_of(arms)
    for case in cases:
        if case.kind == "template":
            templates.append(case.id)
            continue
        for framework in frameworks:
            try:
                case.starter_for(framework)
            except CorpusError as error:
                yield from error.problems
    if templates and (control := next((arm for arm in arms if arm.is_control), None)):
        yield (
            f"The arm {control.name} asks for apps in {control.framework.title}, and a template is always BaseNative: "
            f"{listed(templates)}. Choose the apps with --kind app, and keep templates in a run with no such arm."
        )
