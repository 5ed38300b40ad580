"""Everything that stands between one workload and each group."""

from collections import Counter

from planner.analysis import prose
from planner.analysis.assumptions import alerts, assumptions
from planner.analysis.diagnosis import assess
from planner.analysis.expansion import expand
from planner.analysis.fixes import Fixer
from planner.analysis.lookup import find_workload, workload_of
from planner.analysis.plan import simulation_notes
from planner.analysis.results import SCHEMA_VERSION, Explanation, WorkloadPlan, counts
from planner.analysis.scenario import Scenario
from planner.analysis.simulation import Progress, Simulation
from planner.analysis.standings import standing_of
from planner.analysis.verdicts import Judgement, ignored_judgement, stuck_judgement, unmodelled
from planner.analysis.workload_plans import WorkloadPlanner
from planner.autoscaler.fleet import Fleet
from planner.autoscaler.world import World
from planner.model.pods import WorkloadId
from planner.model.snapshot import Snapshot
from planner.scheduling.shape import Shape


def explain(
    snapshot: Snapshot, reference: str, namespace: str | None, replays: int | None, progress: Progress
) -> Explanation:
    workload, pod_name = find_workload(reference, namespace, snapshot)
    simulation = Simulation(Scenario(snapshot), replays, progress)
    world = simulation.world
    shape = _subject(simulation, workload, pod_name)
    plan: WorkloadPlan | None = None
    if shape in world.waiting:
        planner = WorkloadPlanner(simulation, groups_listed=None)
        plan = planner.plan_of(workload, [shape] if pod_name else planner.shapes[workload])

    with world.cluster.fork():
        # Judge a running pod as if it had to move: it must not stand in its own way.
        home = next((world.hosts[p.node] for p in world.running.get(shape, ()) if pod_name in (None, p.name)), None)
        if home:
            world.cluster.evict(shape, home)
        refusals = [world.fits[shape].rejections(host) for host in world.hosts.values()]
        fleet = Fleet.of(world)
        assessments = assess(world, simulation.booted, fleet, [shape])[shape]
        groups, fix = [standing_of(each) for each in assessments], None
        if plan:
            verdict, summary, groups, fix = plan.verdict, plan.summary, plan.groups or groups, plan.fix
        elif why := world.ignores(shape):
            verdict, summary = ignored_judgement(why, shape.spec, world)
        elif takers := [each.group.name for each in assessments if each.standing == "takes"]:
            good = Judgement("scale-up", f"If it needs a new node, CA can add one in {prose.listing(takers)}.")
            verdict, summary = unmodelled(shape, world) or good
        else:
            misled = {each.group.name for each in assessments if not each.stop}
            verdict, summary = stuck_judgement(shape, assessments, misled, False, world)
            summary = f"If it needs a new node, it gets none. {summary}"
            # Without the nodes that have room for it, the fix has to work on a new one.
            for host, found in zip(world.hosts.values(), refusals, strict=True):
                if not found:
                    world.cluster.remove_host(host)
            fix = Fixer(world, simulation.booted, fleet).find(shape, {shape: 1}, assessments)

    relevant = [world.groups[each.group] for each in groups if each.standing != "refuses"]
    return Explanation(
        SCHEMA_VERSION,
        snapshot.name,
        *workload,
        running=sum(len(pods) for each, pods in world.running.items() if each.workload == workload),
        pending=sum(len(each.pods) for each in world.waiting.values() if each.shape.workload == workload),
        requests=shape.requests.as_text(),
        verdict=verdict,
        summary=summary,
        alerts=alerts(world, relevant),
        nodes_with_room=refusals.count([]),
        nodes_refusing=counts(Counter(found[0].cause.value for found in refusals if found)),
        groups=groups,
        event=plan.event if plan else None,
        assumptions=[*assumptions(world), *(simulation_notes(simulation) if plan else ())],
        fix=fix,
        observed_event=plan.observed_event if plan else None,
    )


def _subject(simulation: Simulation, workload: WorkloadId, pod_name: str | None) -> Shape:
    """The named pod's shape. For a workload: a stuck pod's, a pending pod's, a running pod's, or its template's."""
    world: World = simulation.world
    members = {shape: each.pods for shape, each in world.waiting.items()} | {
        shape: tuple(pods) for shape, pods in world.running.items()
    }
    found = [
        shape
        for shape, pods in members.items()
        if shape.workload == workload and any(pod_name in (None, pod.name) for pod in pods)
    ]
    if found:
        return max(found, key=lambda shape: bool(simulation.after_boot.pending[shape]))
    controller = workload_of(workload, world.snapshot)
    return world.compiler.shape(expand(controller, [controller.first_ordinal], world.snapshot)[0])
