from collections import defaultdict
from collections.abc import Iterator

from planner.analysis.cost import cost_of
from planner.analysis.prose import dollars, listing, plural, refusal
from planner.audit.rule import Fault, Outcome, Rule
from planner.audit.scene import Scene
from planner.autoscaler.scale_down import movable_pods, scale_down
from planner.model.pods import WorkloadId
from planner.scheduling.filters.taints import untolerated
from planner.scheduling.hosts import Host
from planner.scheduling.rejection import Cause, Rejection
from planner.scheduling.shape import Shape

_SELECTION = (Cause.NODE_SELECTOR, Cause.NODE_AFFINITY, Cause.NODE_PINNED)
_FEW_PODS = 5
# Alike nodes refuse a pod alike, so a sample of those with room is enough to name the constraint.
_MOST_TRIED = 20


def check(scene: Scene) -> Iterator[Outcome]:
    world, pools = scene.world, {pool.name: pool for pool in scene.pools}
    verdicts = scale_down(world, [])
    staying = [world.hosts[name] for name, kept in verdicts.items() if kept and world.states[name] == "ready"]
    held: defaultdict[tuple[str, WorkloadId], list[tuple[Host, Rejection]]] = defaultdict(list)
    # A workload that is still growing needs its nodes.
    growing = {app.id for app in scene.apps.among(scene.apps.pending)}
    for name, kept in verdicts.items():
        host = world.hosts[name]
        shape = kept.shape if kept and kept.reason == "no-place" else None
        if shape is None or shape.workload in growing or host.pods.get(shape, 0) > _FEW_PODS:
            continue
        if pin := _constraint(scene, shape, host, staying):
            held[host.group, shape.workload].append((host, pin))

    for (group, workload), nodes in held.items():
        pin, monthly = nodes[0][1], cost_of({group: len(nodes)}, scene.snapshot).monthly
        pods = sum(count for host, _ in nodes for shape, count in movable_pods(host) if shape.workload == workload)
        # Keeping replicas apart, or near their volumes, is worth a node more often than a forgotten selector is.
        selects = pin.cause in _SELECTION
        yield Fault(
            subject=workload,
            pool=pools[group],
            field=f"placement/{group}",
            severity="warning" if selects else "note",
            confidence="high",
            message=f"It keeps {plural(len(nodes), 'nearly idle node')} of {group} alive with {plural(pods, 'pod')}"
            + (f", at about {dollars(monthly)} a month" if monthly else "")
            + ". Other nodes have room, but its constraint rules them out.",
            evidence=[f"it {refusal(pin, 'a node with room')}", f"kept: {listing(host.name for host, _ in nodes)}"],
            remedy="If the constraint is no longer needed, remove it or make it a preference.",
        )


def _constraint(scene: Scene, shape: Shape, home: Host, staying: list[Host]) -> Rejection | None:
    """What keeps the pod off a node that would otherwise take it."""
    fit, tried = scene.world.fits[shape], 0
    for host in fit.with_room(staying):
        if host is home or host.template.unschedulable or any(untolerated(shape, host)):
            continue
        if refusals := fit.rejections(host):
            return refusals[0]
        if (tried := tried + 1) == _MOST_TRIED:
            break
    return None


RULE = Rule(
    id="pin-keeps-node",
    summary="A nearly idle node exists only because of a few pods' constraint",
    rationale="CA removes a node only if each of its pods fits elsewhere. One forgotten selector, such as an "
    "architecture or an instance type, keeps a whole node running for a pod that would fit in a corner of another.",
    remedy="Remove the constraint or make it a preference, or move the pods to a smaller machine.",
    needs=("groups", "nodes", "pods"),
    check=check,
)
