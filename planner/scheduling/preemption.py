"""The scheduler's preemption: the node where the least important pods have to go."""

from planner.scheduling.chance import Chance
from planner.scheduling.cluster import Cluster
from planner.scheduling.fit import Fit
from planner.scheduling.hosts import Host
from planner.scheduling.shape import Shape


def find_victims(fit: Fit, cluster: Cluster, chance: Chance, most_nodes: int) -> tuple[Host, list[Shape]] | None:
    """A host and the pods to evict from it, among the first `most_nodes` hosts where eviction would help."""
    shape = fit.shape
    if shape.spec.preemption_policy == "Never" or shape.spec.node_name:
        return None
    lower = (hosts for other, hosts in cluster.where.items() if other.priority < shape.priority)
    hosts = [host for host in dict.fromkeys(host for each in lower for host in each) if fit.nodes.passes(host)]
    options: list[tuple[Host, list[Shape]]] = []
    for host in chance.shuffled(hosts):
        if victims := _victims_on(host, fit, cluster):
            options.append((host, victims))
            if len(options) == most_nodes:
                break
    return min(options, key=lambda option: _harm(option[1]), default=None)


def _harm(victims: list[Shape]) -> tuple[int, int]:
    # The offset makes every victim count, as in the scheduler, even one of negative priority.
    return max(each.priority for each in victims), sum(each.priority + 2**31 for each in victims)


def _victims_on(host: Host, fit: Fit, cluster: Cluster) -> list[Shape]:
    lower = [(other, count) for other, count in host.pods.items() if other.priority < fit.shape.priority]
    if not fit.shape.has_room(host.free + sum(other.need * count for other, count in lower)):
        return []
    victims = []
    with cluster.fork():
        for other, count in lower:
            cluster.evict(other, host, count)
        if not fit.passes(host):
            return []
        for other, count in sorted(lower, key=lambda each: -each[0].priority):
            for _ in range(count):
                cluster.place(other, host)
                if not fit.passes(host):
                    cluster.evict(other, host)
                    victims.append(other)
    return victims
