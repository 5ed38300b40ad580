"""Which pods without a node CA looks at."""

from dataclasses import dataclass
from typing import Literal

from planner.autoscaler.settings import Settings
from planner.model.pods import Pod
from planner.scheduling.shape import Shape

DEFAULT_SCHEDULERS = ("", "default-scheduler", "gke.io/default-scheduler", "gke.io/optimize-utilization-scheduler")
Ignored = Literal["gated", "untried", "foreign", "expendable", "daemon", "nominated", "pinned"]


@dataclass(frozen=True)
class Waiting:
    """Pods of one shape that have no node."""

    shape: Shape
    pods: tuple[Pod, ...]
    # Why CA does not look at them.
    ignored: Ignored | None = None
    # The scheduler has made room for them on a node, and they are counted there.
    nominated: bool = False

    @property
    def is_schedulable(self) -> bool:
        """Whether a scheduler can be expected to bind them, given room."""
        return self.ignored not in ("gated", "foreign") and not self.nominated


def is_expendable(shape: Shape, settings: Settings) -> bool:
    exempt = shape.spec.preemption_policy == "Never" and not settings.behaviour.expendable_ignores_preemption_policy
    return shape.priority < settings.expendable_below and not exempt


def why_ignored(shape: Shape, pod: Pod, settings: Settings) -> Ignored | None:
    scheduler = shape.spec.scheduler_name
    if pod.state == "gated" or shape.spec.scheduling_gates:
        return "gated"
    if settings.allowed_schedulers and scheduler not in settings.allowed_schedulers:
        return "foreign"
    if pod.state == "untried" and scheduler not in settings.bypassed_schedulers:
        return "untried" if scheduler in DEFAULT_SCHEDULERS else "foreign"
    if is_expendable(shape, settings):
        return "expendable"
    if shape.pods.is_daemon:
        return "daemon"
    if shape.spec.node_name:
        return "pinned"
    return "nominated" if pod.nominated_node and settings.behaviour.nominated_pods_never_count else None
