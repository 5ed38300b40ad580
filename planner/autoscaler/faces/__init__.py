"""The template nodes that CA believes in: advertised by the cloud, or sampled from a live node."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from planner.model.quantity import Resources
from planner.model.record import Labels
from planner.model.taints import Taint
from planner.scheduling.hosts import Template

TEMPLATE_PODS = 110


class Sketch(NamedTuple):
    """A provider's template, before CA's core cleans it and adds pods."""

    labels: Labels
    taints: tuple[Taint, ...]
    capacity: Resources
    allocatable: Resources


@dataclass(frozen=True, eq=False)
class Face:
    template: Template
    # `reported` is a template from CA's own /snapshotz output.
    kind: Literal["advertised", "sampled", "reported"]
    # The live node that was copied.
    node: str = ""
