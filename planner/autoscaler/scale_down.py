"""Which nodes CA would remove once its delays have passed, and what keeps each of the others."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar

from planner.autoscaler.eviction import Block, Evictions
from planner.autoscaler.group import Group
from planner.autoscaler.limits import node_usage
from planner.autoscaler.loop import enter_autoscaler_view
from planner.autoscaler.readiness import is_draining
from planner.autoscaler.world import World
from planner.model.flags import parse_bool, parse_float
from planner.model.labels import ACCELERATOR_LABELS, CA_PREFIX
from planner.model.quantity import CPU, GPU, MEMORY
from planner.scheduling.chance import Chance
from planner.scheduling.hosts import Host
from planner.scheduling.shape import Shape

T = TypeVar("T")
Reason = Block | Literal["disabled", "unmanaged", "minimum", "total", "annotation", "busy", "budget", "no-place"]


@dataclass(frozen=True)
class Kept:
    reason: Reason
    # The pod at fault, if one is.
    shape: Shape | None = None
    # The budget, or the resource that is busy or at its cluster minimum.
    subject: str = ""
    utilization: float = 0.0
    threshold: float = 0.0


def movable_pods(host: Host) -> list[tuple[Shape, int]]:
    return [(s, count) for s, count in host.pods.items() if not (s.pods.stays_with_node or s.terminating)]


def scale_down(
    world: World, expected: list[tuple[Shape, Host]], among: Iterable[str] | None = None
) -> dict[str, Kept | None]:
    """None for each unneeded node. `expected` are the pending pods that CA counts on existing nodes."""
    with world.cluster.fork():
        enter_autoscaler_view(world)
        for shape, host in expected:
            world.cluster.place(shape, host)
        return _Planner(world).plan(world.hosts if among is None else among)


def _option(group: Group, name: str, parse: Callable[[str], T], default: T) -> T:
    try:
        return parse(group.options[name])
    except (KeyError, ValueError):
        return default


class _Planner:
    def __init__(self, world: World) -> None:
        self._world, self._settings, self._cluster = world, world.settings, world.cluster
        self._evictions = Evictions(world)
        self._sizes = {group.name: group.target - sum(map(is_draining, group.nodes)) for group in world.managed}
        self._totals: Counter[str] = Counter()
        for host in world.cluster.hosts if any(low for low, _ in world.settings.totals.values()) else ():
            self._totals.update(node_usage(host.template))
        self._leaving = {world.hosts[name] for name, node in world.nodes.items() if is_draining(node)}
        self._candidates: dict[Shape, list[Host]] = {}
        self._chance = Chance(0)

    def plan(self, names: Iterable[str]) -> dict[str, Kept | None]:
        hosts = [host for name in names if (host := self._world.hosts[name]) in self._cluster.hosts]
        # Utilisation is judged once, before any pod is moved.
        verdicts = {host: self._ineligible(host) for host in hosts if host not in self._leaving}
        eligible = [host for host, kept in verdicts.items() if kept is None]
        self._fits = self._world.fits.prepare({shape: None for host in eligible for shape, _ in movable_pods(host)})
        for host in sorted(eligible, key=lambda host: bool(movable_pods(host))):
            verdicts[host] = self._at_minimum(host) or self._blocked(host) or self._drain(host)
        return {host.name: kept for host, kept in verdicts.items()}

    def _ineligible(self, host: Host) -> Kept | None:
        settings, node = self._settings, self._world.nodes[host.name]
        if host.group not in self._sizes:
            return Kept("unmanaged")
        if not settings.scale_down or (self._world.states[host.name] != "ready" and not settings.scale_down_unready):
            return Kept("disabled")
        if node.annotations.get(CA_PREFIX + "scale-down-disabled") == "true":
            return Kept("annotation")
        group = self._world.groups[host.group]
        if node.allocatable.amount(GPU) or any(label in node.labels for label in ACCELERATOR_LABELS.values()):
            resources = [GPU]
            threshold = _option(
                group, "scaledowngpuutilizationthreshold", parse_float, settings.gpu_utilization_threshold
            )
        else:
            resources = [CPU, MEMORY]
            threshold = _option(group, "scaledownutilizationthreshold", parse_float, settings.utilization_threshold)
        utilization, resource = max((self._utilization(host, group, name), name) for name in resources)
        return Kept("busy", None, resource, utilization, threshold) if utilization >= threshold else None

    def _utilization(self, host: Host, group: Group, resource: str) -> float:
        skip_daemons, skip_mirrors = self._settings.ignore_daemon_utilization, self._settings.ignore_mirror_utilization
        if group.facts.provider == "aws":
            skip_daemons = _option(group, "ignoredaemonsetsutilization", parse_bool, skip_daemons)
        allocatable = host.template.allocatable.amount(resource)
        requested = allocatable - self._world.compiler.lanes.amount(host.free, resource)
        for shape, count in host.pods.items():
            if shape.terminating:
                requested -= shape.requests.amount(resource) * count
            elif (skip_daemons and shape.pods.is_daemon) or (skip_mirrors and shape.pods.is_mirror):
                requested -= shape.requests.amount(resource) * count
                allocatable -= shape.requests.amount(resource) * count
        return requested / allocatable if allocatable > 0 else 0.0

    def _at_minimum(self, host: Host) -> Kept | None:
        group = self._world.groups[host.group]
        if self._sizes[group.name] <= group.membership.min_size:
            return Kept("minimum")
        if (pool := group.facts.pool) and pool.total_min is not None:
            siblings = (each for each in self._world.managed if each.facts.pool and each.facts.pool.name == pool.name)
            if sum(self._sizes[each.name] for each in siblings) <= pool.total_min:
                return Kept("minimum")
        for name, amount in node_usage(host.template).items():
            low, _ = self._settings.totals.get(name, (0, 0))
            if low and self._totals[name] - amount < low:
                return Kept("total", subject=name)
        return None

    def _blocked(self, host: Host) -> Kept | None:
        pods = movable_pods(host)
        for shape, _ in pods:
            if block := self._evictions.block(shape, host.name):
                return Kept(block, shape)
        if budget := self._evictions.spend(pods, commit=False):
            return Kept("budget", next(s for s, _ in pods if budget in self._evictions.budgets(s)), budget.name)
        return None

    def _drain(self, host: Host) -> Kept | None:
        pods, mark = movable_pods(host), self._cluster.mark()
        self._cluster.remove_host(host)
        for shape, count in pods:
            for _ in range(count):
                if (destination := self._destination(shape)) is None:
                    self._cluster.undo(mark)
                    return Kept("no-place", shape)
                self._cluster.place(shape, destination)
        self._evictions.spend(pods, commit=True)
        self._sizes[host.group] -= 1
        self._totals.subtract(node_usage(host.template))
        return None

    def _destination(self, shape: Shape) -> Host | None:
        fit = self._fits[shape]
        # A list that has run dry may have dropped hosts during a drain that was then undone, so look once more.
        for fresh in (shape not in self._candidates, True):
            if fresh:
                usable = (host for host in fit.candidates() if not host.template.unschedulable)
                self._candidates[shape] = [host for host in usable if host not in self._leaving]
            candidates = self._candidates[shape]
            while (host := fit.draw(candidates, self._chance)) and host not in self._cluster.hosts:
                candidates.remove(host)
            if host or fresh:
                return host
        return None
