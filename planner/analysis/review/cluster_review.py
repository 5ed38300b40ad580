"""One change against one cluster."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from planner.analysis import prose
from planner.analysis.assumptions import fetch_command
from planner.analysis.constraints import constraints_of
from planner.analysis.cost import cost_of
from planner.analysis.expansion import schedules_alike
from planner.analysis.findings import Finding
from planner.analysis.plan import build_plan, nodes_to_remove
from planner.analysis.results import Plan, counts
from planner.analysis.review import checks
from planner.analysis.review.attribution import Attribution
from planner.analysis.review.group_changes import group_changes, homeless
from planner.analysis.review.results import ClusterReview, Delta, Peak, WorkloadChange
from planner.analysis.rollouts import apply_workload, current, live_pods, surge
from planner.analysis.scenario import Scenario
from planner.analysis.simulation import Progress, Simulation
from planner.analysis.what_if import remove_nodes
from planner.model.manifests import Declared, Manifests
from planner.model.pods import Workload, WorkloadId
from planner.model.snapshot import Gap, Snapshot

_OBJECT_FIELDS = (
    *("claims", "volumes", "storage_classes", "budgets", "limit_ranges", "quotas"),
    *("runtime_classes", "priority_classes", "horizontal_autoscalers"),
)


@dataclass(frozen=True)
class ReviewSettings:
    # Applies the what-ifs, after the manifests.
    alter: Callable[[Scenario], Scenario]
    headroom: Sequence[str]
    replays: int | None
    progress: Progress


def _with_objects(snapshot: Snapshot, objects: Snapshot) -> Snapshot:
    """Objects in the manifests replace those of the same name. A claim or volume that exists keeps its binding."""
    merged = {}
    for name in _OBJECT_FIELDS:
        old, new = getattr(snapshot, name), getattr(objects, name)
        ranked = (*new, *old) if name in ("claims", "volumes") else (*old, *new)
        merged[name] = tuple({(getattr(each, "namespace", ""), each.name): each for each in ranked}.values())
    return replace(snapshot, namespaces=snapshot.namespaces | objects.namespaces, **merged)


def review_cluster(
    before: Snapshot, regrouped: Snapshot, manifests: Manifests, settings: ReviewSettings
) -> ClusterReview:
    """`regrouped` is the cluster with the change's node groups, or `before` itself if the change has none."""
    start = Scenario(_with_objects(regrouped, manifests.objects), disturbed=regrouped is not before)
    deleted = {group.name for group in before.groups} - {group.name for group in regrouped.groups}
    # Groups that were only inferred from nodes are not deleted by describing the real ones.
    deleted -= {group.name for group in before.groups if group.origin == "nodes"}
    if lost := {node.name for node in before.nodes if node.group in deleted}:
        start = remove_nodes(start, lost)
    # DaemonSets take their room first, as they do on a new node.
    ordered = sorted(manifests.workloads, key=lambda each: each.workload.kind != "DaemonSet")
    declared = {each.workload.id: each for each in ordered}
    applied = start
    for each in declared.values():
        applied = apply_workload(applied, each.workload)
    scenario = settings.alter(applied)

    baseline = Simulation(Scenario(before), settings.replays, settings.progress, budget_share=0.3)
    simulation = Simulation(scenario, settings.replays, settings.progress, budget_share=0.5)
    plan = build_plan(simulation, settings.headroom)
    homes = {key: {pod.node for pod in live_pods(start, key) if pod.node} for key in declared}
    final = [_as_applied(each, scenario) for each in manifests.workloads]
    attribution = Attribution(scenario, final, homes)
    constraints = attribution.reports(settings.progress)
    peak, stalled = _peak(start, declared, baseline, plan, settings)

    findings = [
        *checks.admission_findings(simulation, declared),
        *checks.stuck_findings(plan, baseline, declared),
        *stalled,
        *checks.constraint_findings(constraints),
    ]
    if regrouped is not before:
        findings += _homeless_findings(baseline, simulation, set(declared))
    unpinned = {name for key, each in declared.items() if _lifts_a_pin(start, each.workload) for name in homes[key]}
    return ClusterReview(
        before.name,
        replace(plan, assumptions=[*plan.assumptions, *_notes(scenario, final), *attribution.notes]),
        _delta(baseline, simulation, plan, unpinned, peak),
        [_workload_change(start, scenario, each.workload) for each in manifests.workloads],
        constraints,
        list(group_changes(before, regrouped)) if regrouped is not before else [],
        findings,
    )


def _as_applied(declared: Declared, scenario: Scenario) -> Declared:
    """With the replica count that the cluster or a what-if gave it."""
    return Declared(current(scenario, declared.workload.id) or declared.workload, declared.location, declared.lines)


def _workload_change(start: Scenario, end: Scenario, workload: Workload) -> WorkloadChange:
    old, before, after = (
        current(start, workload.id),
        len(live_pods(start, workload.id)),
        len(live_pods(end, workload.id)),
    )
    if not schedules_alike(old, workload):
        return WorkloadChange(*workload.id, "replaced" if old or before else "new", before, after)
    return WorkloadChange(*workload.id, "unchanged" if before == after else "scaled", before, after)


def _lifts_a_pin(start: Scenario, workload: Workload) -> bool:
    old = current(start, workload.id)
    kept = {each.text for each in constraints_of(workload.spec)}
    return old is not None and any(each.restricts and each.text not in kept for each in constraints_of(old.spec))


def _delta(baseline: Simulation, simulation: Simulation, plan: Plan, unpinned: set[str], peak: Peak | None) -> Delta:
    old_nodes, new_nodes = baseline.world.nodes, simulation.world.nodes
    added = Counter(simulation.after_boot.added)
    added.subtract(baseline.after_boot.added)
    was_unneeded = {name for name, kept in nodes_to_remove(baseline).items() if kept is None and name in new_nodes}
    released, retained = _without_swaps(set(plan.unneeded_nodes), was_unneeded, lambda name: old_nodes[name].group)
    net = added.copy()
    net.subtract(old_nodes[name].group for name in released)
    net.update(old_nodes[name].group for name in retained)
    # A group that keeps its target replaces the nodes that it loses, so only a smaller target is a saving.
    resized = Counter({name: group.target for name, group in simulation.world.groups.items()})
    resized.subtract({name: group.target for name, group in baseline.world.groups.items()})
    net.update(resized)
    spreads = [
        [replay.outcome.added.total() - each.typical.outcome.added.total() for replay in each.replays]
        for each in (simulation, baseline)
    ]
    return Delta(
        counts(added),
        counts(resized),
        released,
        retained,
        sorted(old_nodes.keys() - new_nodes.keys()),
        [each for each in plan.kept_nodes if each.node in unpinned],
        nodes=net.total(),
        range=(net.total() + min(spreads[0]) - max(spreads[1]), net.total() + max(spreads[0]) - min(spreads[1])),
        determined=all(each.determined and each.boot_is_determined for each in (simulation, baseline)),
        cost=cost_of(net, simulation.world.snapshot, baseline.world.snapshot),
        peak=peak,
    )


def _without_swaps(now: set[str], before: set[str], group_of: Callable[[str], str]) -> tuple[list[str], list[str]]:
    """Which of a group's nodes goes is chance, so one in place of another is no change."""
    released, retained = sorted(now - before), sorted(before - now)
    for name in list(released):
        if swapped := next((other for other in retained if group_of(other) == group_of(name)), None):
            released.remove(name)
            retained.remove(swapped)
    return released, retained


def _peak(
    start: Scenario, declared: dict[WorkloadId, Declared], baseline: Simulation, plan: Plan, settings: ReviewSettings
) -> tuple[Peak | None, list[Finding]]:
    scenario, surging = start, {}
    for key, each in declared.items():
        scenario, surging[key] = surge(scenario, each.workload)
    if not any(surging.values()):
        return None, []
    settings.progress("Simulating the peak of the rolling updates")
    simulation = Simulation(scenario, min(settings.replays or 5, 5), settings.progress, budget_share=0.2)
    stuck_anyway = {WorkloadId(w.namespace, w.kind, w.name) for w in plan.workloads if w.still_pending}
    stalled = []
    for shape, count in simulation.arrivals.new.items():
        key = shape.workload
        if surging.get(key) and simulation.after_boot.pending[shape] == count and key not in stuck_anyway:
            rollout = declared[key].workload.rollout
            if rollout and count <= surging[key]:
                message = f"{key}: no new pod can run while all the old ones do, and none of those may stop first."
                where = declared[key].location
                stalled.append(
                    checks.finding("rollout-stalls", "warning", key, message, confidence="medium", location=where)
                )
    nodes = simulation.after_boot.added.total() - baseline.after_boot.added.total()
    return Peak(sum(surging.values()), max(0, nodes)), stalled


def _homeless_findings(baseline: Simulation, simulation: Simulation, declared: set[WorkloadId]) -> Iterator[Finding]:
    for key, groups in sorted(homeless(baseline.world, simulation.world, declared).items()):
        message = f"Once the nodes have rolled, no group takes {key}. Today it can use {prose.listing(groups)}."
        yield checks.finding("workload-loses-group", "error", key, message, confidence="high")


def _notes(scenario: Scenario, declared: list[Declared]) -> Iterator[Gap]:
    workloads, missing = [each.workload for each in declared], scenario.snapshot.missing_kinds
    if in_turn := [each.id for each in workloads if each.ordered and (each.replicas or 0) > 1]:
        yield Gap(f"{prose.listing(in_turn)} starts one pod at a time. The plan takes them all at once.")
    needed = {
        "LimitRange": bool(workloads),
        "ResourceQuota": bool(workloads),
        "PriorityClass": any(each.spec.priority_class_name for each in workloads),
        "RuntimeClass": any(each.spec.runtime_class_name for each in workloads),
    }
    if kinds := [kind for kind, matters in needed.items() if matters and kind in missing]:
        yield Gap(f"The dump has no {' or '.join(kinds)}, so only those in the manifests apply.", fetch_command(kinds))
