"""Which of a run's arms are set against which."""

from typing import NamedTuple

from bnevals_core.store.run import Manifest


class Roles(NamedTuple):
    """The names of a run's arms, by the part that each plays."""

    baseline: str
    lifted: list[str]
    """Those that have a lift over the baseline."""
    controls: list[str]

    @property
    def against_controls(self) -> list[tuple[str, str]]:
        """Each arm and control that have a gap."""
        return [(arm, control) for arm in (self.baseline, *self.lifted) for control in self.controls]


def roles(manifest: Manifest) -> Roles:
    """The baseline is the first BaseNative arm. With no such arm it is the first of all, and none is a control."""
    own = [arm.name for arm in manifest.arms if not arm.is_control]
    baseline, *lifted = own = own or [arm.name for arm in manifest.arms]
    return Roles(baseline, lifted, [arm.name for arm in manifest.arms if arm.name not in own])
