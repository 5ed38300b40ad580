"""What follows CA's decision: the nodes boot, the scheduler places pods, and CA acts again."""

from collections import Counter
from dataclasses import dataclass, field

from planner.analysis.booted import BootedFaces
from planner.autoscaler.fleet import Fleet
from planner.autoscaler.loop import Outcome, run_autoscaler
from planner.autoscaler.readiness import is_draining
from planner.autoscaler.scale_down import movable_pods
from planner.autoscaler.world import World
from planner.model.labels import ZONE
from planner.scheduling.chance import Chance
from planner.scheduling.hosts import Host
from planner.scheduling.scheduler import arrival_order, schedule
from planner.scheduling.shape import Demand, Shape

MOST_WAVES = 4


@dataclass
class AfterBoot:
    fleet: Fleet
    waves: list[Counter[str]] = field(default_factory=list)
    pending: Counter[Shape] = field(default_factory=Counter)
    preempted: Counter[Shape] = field(default_factory=Counter)
    # The groups that CA grew for each shape, in any wave.
    bought_for: dict[Shape, set[str]] = field(default_factory=dict)
    # CA was still ordering after the last wave.
    runaway: bool = False
    # That of CA's runs.
    work: int = 0

    @property
    def added(self) -> Counter[str]:
        return sum(self.waves, Counter())


def wanted_by_autoscaler(world: World, pending: Demand) -> Demand:
    """The part of the pending pods that can cause a scale-up."""
    return {shape: count for shape, count in pending.items() if count > 0 and not world.ignores(shape)}


def play_out(world: World, booted: BootedFaces, first: Outcome, pending: Demand, chance: Chance) -> AfterBoot:
    """Changes the cluster to its final state, so call it inside a fork."""
    result, outcome = AfterBoot(first.fleet, pending=Counter(pending)), first
    fleet = _settle(world, booted, first.fleet.copy())
    while True:
        result.work += outcome.work
        result.waves.append(outcome.added)
        for done in outcome.rounds:
            for shape in done.winner.pods if done.winner else ():
                result.bought_for.setdefault(shape, set()).update(done.orders)
        result.fleet = _boot(world, booted, fleet)
        scheduled = schedule(arrival_order(result.pending, chance), world.fits, chance)
        result.pending = scheduled.pending
        result.preempted.update(scheduled.preempted)
        if not (demand := wanted_by_autoscaler(world, result.pending)):
            break
        outcome = run_autoscaler(world, result.fleet, demand, chance)
        fleet = outcome.fleet
        result.runaway = bool(outcome.added) and len(result.waves) == MOST_WAVES
        if result.runaway or not outcome.added:
            break
    if not result.added:
        result.waves.clear()
    return result


def _settle(world: World, booted: BootedFaces, fleet: Fleet) -> Fleet:
    """By the time that ordered nodes boot, terminating pods and draining nodes are gone and starting nodes are up."""
    cluster = world.cluster
    for shape, hosts in list(cluster.where.items()):
        for host, count in list(hosts.items()) if shape.terminating else ():
            cluster.evict(shape, host, count)
    for name, host in world.hosts.items():
        group = world.groups.get(host.group)
        if host not in cluster.hosts:
            continue
        if is_draining(world.nodes[name]):
            cluster.remove_host(host)
            fleet.targets -= Counter([host.group])
        elif group and world.states[name] == "starting" and (face := booted.of(group, host.label(ZONE))):
            pods = movable_pods(host)
            cluster.remove_host(host)
            fleet.booted.append(started := cluster.add_host(Host(name, face.template, group.name, host.hostname)))
            fleet.upcoming -= Counter([group.name])
            for shape, count in pods:
                cluster.place(shape, started, count)
    return fleet


def _boot(world: World, booted: BootedFaces, fleet: Fleet) -> Fleet:
    in_zone = Counter((host.group, host.label(ZONE)) for host in world.cluster.hosts) if fleet.upcoming else Counter()
    for name, count in sorted(fleet.upcoming.items()):
        group = world.groups[name]
        if group.facts.launch_suspended:
            # CA waits for the nodes, gives up, and backs off.
            fleet.targets[name] -= count
            fleet.backoff.add(name)
            continue
        for _ in range(count):
            zone = min(booted.zones(group), key=lambda zone: in_zone[name, zone])
            in_zone[name, zone] += 1
            if face := booted.of(group, zone) or group.face:
                host = Host(f"new node {len(fleet.booted) + 1}", face.template, name)
                fleet.booted.append(world.cluster.add_host(host))
    fleet.upcoming.clear()
    return fleet
