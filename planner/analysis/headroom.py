"""How many more replicas of a workload can run, and which limit ends it."""

from msgspec.structs import replace

from planner.analysis import prose
from planner.analysis.after_boot import AfterBoot
from planner.analysis.diagnosis import assess
from planner.analysis.expansion import expand
from planner.analysis.lookup import find_workload, workload_of
from planner.analysis.quotas import quota_room
from planner.analysis.results import Headroom, counts
from planner.analysis.rollouts import with_injected
from planner.analysis.simulation import Simulation
from planner.analysis.standings import standing_of
from planner.analysis.trials import deploy
from planner.analysis.verdicts import unmodelled
from planner.model.errors import InputError
from planner.model.record import MAX_REPLICAS
from planner.scheduling.chance import Chance
from planner.scheduling.shape import Shape

FIRST_GUESS, MOST_REPLICAS = 64, 16_384
# No larger guess follows a trial that took CA more work than this.
SEARCH_BUDGET = 30_000


def headroom(simulation: Simulation, reference: str) -> Headroom:
    world, snapshot = simulation.world, simulation.world.snapshot
    identity, _ = find_workload(reference, None, snapshot, simulation.scenario.arriving)
    if identity.kind == "DaemonSet":
        raise InputError(f"--headroom: {identity} is a DaemonSet, which has no replicas")
    running = next((pods for pods in snapshot.pods if pods.workload == identity), None)
    # An ordinal that no replica has, so that a StatefulSet gets new claims.
    (pods,) = expand(
        with_injected(simulation.scenario, workload_of(identity, snapshot)), [MAX_REPLICAS * 2], snapshot, running
    )
    admitted = world.compiler.shape(pods).pods
    # Room that is taken from other pods is not headroom.
    shape = Shape(replace(admitted, spec=replace(admitted.spec, preemption_policy="Never")), world.compiler)

    with simulation.at_the_end():
        placed = [(each, sum(hosts.values())) for each, hosts in world.cluster.where.items()]
        quota = quota_room(shape, placed + list(simulation.after_boot.pending.items()), snapshot)
        ceiling = min(MOST_REPLICAS, quota[0]) if quota else MOST_REPLICAS
        on_existing = _fill(shape, simulation, ceiling)
        tried = min(ceiling - on_existing, FIRST_GUESS)
        while True:
            with world.cluster.fork():
                result = deploy(world, simulation.booted, simulation.after_boot.fleet, {shape: tried})
                if result.pending or on_existing + tried == ceiling or result.work > SEARCH_BUDGET:
                    limits, is_open = _limits(shape, simulation, result) if result.pending else ([], True)
                    break
            tried = min(ceiling - on_existing, tried * 4)
    replicas = on_existing + tried - result.pending[shape]
    if quota and replicas == quota[0]:
        limits, is_open = [quota[1]], False
    if doubt := unmodelled(shape, world):
        limits.append(doubt.summary)
    return Headroom(*identity, on_existing, replicas, is_open, counts(result.added), limits)


def _fill(shape: Shape, simulation: Simulation, most: int) -> int:
    """Place replicas on the nodes that are there, until none fits."""
    fit, chance = simulation.world.fits[shape], Chance(0)
    candidates, placed = fit.candidates(), 0
    while placed < most and (host := fit.draw(candidates, chance)):
        simulation.world.cluster.place(shape, host)
        placed += 1
    return placed


def _limits(shape: Shape, simulation: Simulation, result: AfterBoot) -> tuple[list[str], bool]:
    """What stops each group that could take more or, if there is none, the nearest one. And whether any is open."""
    assessments = assess(simulation.world, simulation.booted, result.fleet, [shape])[shape]
    standings = [standing_of(each) for each in assessments]
    stopped = [each for each in standings if each.standing in ("limited", "hidden", "unknown")] or standings[:1]
    reasons = [
        f"{each.group}: {each.limit or prose.listing(blocker.message for blocker in each.blockers)}"
        for each in stopped
        if each.limit or each.blockers
    ]
    return reasons, any(each.standing in ("takes", "unknown") for each in standings)
