"""Small simulations on top of a cluster's current state."""

from collections import Counter

from planner.analysis.after_boot import AfterBoot, play_out, wanted_by_autoscaler
from planner.analysis.arrivals import interleave
from planner.analysis.booted import BootedFaces
from planner.autoscaler.fleet import Fleet
from planner.autoscaler.loop import run_autoscaler
from planner.autoscaler.world import World
from planner.scheduling.chance import Chance
from planner.scheduling.scheduler import schedule
from planner.scheduling.shape import Demand


def deploy(world: World, booted: BootedFaces, fleet: Fleet, pods: Demand, seed: int = 0) -> AfterBoot:
    """The scheduler, then CA, then the waves of boots. Changes the cluster, so call it inside a fork."""
    chance = Chance(seed)
    scheduled = schedule(interleave(pods, chance), world.fits, chance)
    if not scheduled.pending and not fleet.upcoming:
        return AfterBoot(fleet, preempted=scheduled.preempted)
    outcome = run_autoscaler(world, fleet, wanted_by_autoscaler(world, scheduled.pending), chance)
    result = play_out(world, booted, outcome, scheduled.pending, chance)
    result.preempted = Counter(scheduled.preempted + result.preempted)
    return result
