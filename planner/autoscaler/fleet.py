"""What changes about the groups as CA orders nodes and they boot."""

from collections import Counter
from dataclasses import dataclass, field

from planner.autoscaler.faces import Face
from planner.autoscaler.group import Group
from planner.autoscaler.world import World
from planner.scheduling.hosts import Host


@dataclass
class Fleet:
    targets: Counter[str]
    upcoming: Counter[str]
    backoff: set[str]
    booted: list[Host] = field(default_factory=list)

    @classmethod
    def of(cls, world: World) -> "Fleet":
        groups = world.groups.values()
        return cls(
            Counter({group.name: group.target for group in groups}),
            Counter({group.name: group.upcoming for group in groups if group.upcoming}),
            {group.name for group in groups if group.backoff is not None},
        )

    def copy(self) -> "Fleet":
        return Fleet(self.targets.copy(), self.upcoming.copy(), self.backoff.copy(), self.booted.copy())

    def order(self, group: str, nodes: int) -> None:
        self.targets[group] += nodes
        self.upcoming[group] += nodes

    def faces(self, world: World) -> dict[Group, list[Face]]:
        """The templates that CA might use for each group that it manages. Older members come before new ones."""
        faces = {group: list(group.samples) for group in world.managed}
        copied = set()
        for host in self.booted:
            group = world.groups[host.group]
            if group.is_managed and not group.samples and host.template not in copied:
                copied.add(host.template)
                faces[group].append(world.faces.sampled(host, group.facts, group.advertised))
        return {group: found or ([group.face] if group.face else []) for group, found in faces.items()}
