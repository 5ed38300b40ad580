"""One scenario, replayed under fixed seeds: the scheduler, then CA, then what follows after boot."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from planner.analysis.after_boot import AfterBoot, play_out, wanted_by_autoscaler
from planner.analysis.arrivals import Arrivals
from planner.analysis.booted import BootedFaces
from planner.analysis.scenario import Scenario
from planner.autoscaler.fleet import Fleet
from planner.autoscaler.loop import Outcome, run_autoscaler
from planner.autoscaler.world import World
from planner.model.pods import WorkloadId
from planner.scheduling.chance import Chance
from planner.scheduling.cluster import Changes
from planner.scheduling.shape import Shape

T = TypeVar("T")
Progress = Callable[[str], None]

DEFAULT_REPLAYS, MOST_REPLAYS = 25, 1000
# In pods placed. Replays stop once another one would take the total past this.
REPLAY_BUDGET = 600_000
BOOT_REPLAYS = 5
BOOT_REPLAYS_UP_TO = 300


def silent(step: str) -> None:
    """Report no progress."""


@dataclass
class Replay:
    outcome: Outcome
    # Pods without a node when CA first looks, those that it ignores among them.
    pending: Counter[Shape]
    preempted: Counter[Shape] = field(default_factory=Counter)
    # What the scheduler did first.
    placements: Changes = field(default_factory=list)
    unhelped: Counter[WorkloadId] = field(default_factory=Counter)

    @property
    def result(self) -> Hashable:
        return tuple(sorted(self.outcome.added.items())), tuple(sorted(self.unhelped.items()))


def by_frequency(items: list[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    alike: dict[Hashable, list[T]] = {}
    for item in items:
        alike.setdefault(key(item), []).append(item)
    return sorted(alike.values(), key=len, reverse=True)


class Simulation:
    def __init__(
        self, scenario: Scenario, replays: int | None = None, progress: Progress = silent, *, budget_share: float = 1
    ) -> None:
        self.scenario = scenario
        self.world = World(scenario.snapshot)
        self.booted = BootedFaces(self.world)
        self.arrivals = Arrivals(self.world, scenario)
        self.replays: list[Replay] = []
        self.chance_was_open = self.out_of_budget = False
        self._replay_all(replays, REPLAY_BUDGET * budget_share, progress)
        # Among outcomes that are as frequent, the one nearest the middle of the range is the best guess.
        middle = sorted(replay.outcome.added.total() for replay in self.replays)[len(self.replays) // 2]
        central = sorted(self.replays, key=lambda replay: abs(replay.outcome.added.total() - middle))
        self.outcomes = by_frequency(central, lambda replay: replay.result)
        self.typical = self.outcomes[0][0]
        progress("Booting the new nodes")
        self.after_boot, self._boot_changes, self.boot_is_determined = self._play_out()

    @property
    def determined(self) -> bool:
        return len(self.outcomes) == 1 and (len(self.replays) > 1 or not self.chance_was_open)

    @contextmanager
    def before_boot(self) -> Iterator[None]:
        """The cluster as CA first sees it, in the typical replay."""
        with self.world.cluster.fork():
            self.world.cluster.redo(self.typical.placements)
            yield

    @contextmanager
    def at_the_end(self) -> Iterator[None]:
        with self.before_boot():
            self.world.cluster.redo(self._boot_changes)
            yield

    def _replay_all(self, wanted: int | None, budget: float, progress: Progress) -> None:
        work = 0
        for seed in range(wanted or DEFAULT_REPLAYS):
            progress(f"Replaying the autoscaler ({seed + 1})")
            chance = Chance(seed)
            self.replays.append(replay := self._replay(chance))
            self.chance_was_open |= chance.was_open
            work += replay.outcome.work + self.arrivals.work + len(self.world.hosts)
            if not self.chance_was_open:
                break
            if wanted is None and seed + 1 < DEFAULT_REPLAYS and work * (seed + 2) / (seed + 1) > budget:
                self.out_of_budget = True
                break

    def _replay(self, chance: Chance) -> Replay:
        world = self.world
        with world.cluster.fork():
            start = world.cluster.mark()
            scheduled = self.arrivals.schedule(chance)
            placements = world.cluster.changes_since(start)
            wanted = wanted_by_autoscaler(world, scheduled.pending)
            outcome = run_autoscaler(world, Fleet.of(world), wanted | world.draining, chance)
        replay = Replay(outcome, scheduled.pending, scheduled.preempted, placements)
        for shape, count in scheduled.pending.items():
            if left := outcome.unhelped[shape] if shape in wanted else count:
                replay.unhelped[shape.workload] += left
        return replay

    def _play_out(self) -> tuple[AfterBoot, Changes, bool]:
        world, typical = self.world, self.typical
        held_back = Counter({s: n for s, n in typical.pending.items() if not self.arrivals.can_be_bound(s)})
        pending = typical.pending - held_back + Counter(world.draining)
        endings: list[tuple[AfterBoot, Changes]] = []
        repeats = min(len(self.replays), BOOT_REPLAYS) if pending.total() <= BOOT_REPLAYS_UP_TO else 1
        with self.before_boot():
            for seed in range(repeats):
                with world.cluster.fork():
                    start = world.cluster.mark()
                    ending = play_out(world, self.booted, typical.outcome, pending, Chance(seed))
                    ending.pending.update(held_back)
                    endings.append((ending, world.cluster.changes_since(start)))
        alike = by_frequency(
            endings, lambda each: (each[0].added.total(), frozenset(s.workload for s in each[0].pending))
        )
        return *alike[0][0], len(alike) == 1
