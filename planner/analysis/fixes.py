"""The smallest change that lets stuck pods run, found among the nearest groups and checked by simulating it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice

from msgspec.structs import replace

from planner.analysis import group_edits
from planner.analysis.after_boot import AfterBoot
from planner.analysis.booted import ESTIMATED, BootedFaces
from planner.analysis.diagnosis import Assessment
from planner.analysis.group_edits import GroupEdit
from planner.analysis.pod_edits import PodEdit, pod_edit
from planner.analysis.results import Fix
from planner.analysis.trials import deploy
from planner.autoscaler.fleet import Fleet
from planner.autoscaler.world import World
from planner.model.labels import ZONE_LABELS
from planner.scheduling.rejection import Cause, Rejection
from planner.scheduling.shape import Demand, Shape

PROPOSALS_TRIED = 4
# Each trial costs the cluster's nodes plus the pods tried.
FIX_BUDGET = 40_000
_ZONAL = (Cause.VOLUME_AFFINITY, Cause.VOLUME_ZONE)


@dataclass
class _Proposal:
    assessment: Assessment
    pod_edits: dict[str, PodEdit] = field(default_factory=dict)
    group_edits: dict[str, GroupEdit] = field(default_factory=dict)


class Fixer:
    """Works on the cluster as it stands, and leaves it so."""

    def __init__(self, world: World, booted: BootedFaces, fleet: Fleet) -> None:
        self._world, self._booted, self._fleet = world, booted, fleet
        self._spent = 0
        self.out_of_budget = False

    def find(self, shape: Shape, stuck: Demand, assessments: list[Assessment]) -> Fix | None:
        """`shape` is the one of the `stuck` shapes that the assessments are about."""
        best: Fix | None = None
        for proposal in islice(self._distinct_proposals(shape, assessments), PROPOSALS_TRIED):
            if self._spent > FIX_BUDGET:
                self.out_of_budget = True
                break
            fix = self._check(proposal, stuck)
            if fix and (best is None or fix.helped > best.helped):
                best = fix
            if best and best.helped == best.pods:
                break
        return best

    def _distinct_proposals(self, shape: Shape, assessments: list[Assessment]) -> Iterator[_Proposal]:
        seen = set()
        for each in assessments:
            if proposal := self._propose(shape, each):
                key = (*proposal.pod_edits, *proposal.group_edits, each.stop and each.group.name)
                if key not in seen:
                    seen.add(key)
                    yield proposal

    def _propose(self, shape: Shape, assessment: Assessment) -> _Proposal | None:
        group, face, booted = assessment.group, assessment.face, assessment.booted
        if booted is None or face is None or assessment.doubt:
            return None
        proposal = _Proposal(assessment)
        believed = {(each.cause, each.subject): each for each in assessment.believed or ()}
        if (zone := _zone_of_volumes(shape)) and assessment.real and all(r.cause in _ZONAL for r in assessment.real):
            added = group_edits.add_group_like(group, zone, booted.instance_type, self._world)
            return _Proposal(assessment, group_edits={added.text: added})
        for each in assessment.real or ():
            tightest = _tightest(each, believed.pop((each.cause, each.subject), None))
            estimated = booted.resource_sources.get(each.subject) == ESTIMATED
            if not (edit := pod_edit(tightest, shape, booted.template, estimated=estimated)):
                return None
            proposal.pod_edits[edit.text] = edit
        if not group.is_managed:
            if not (found := group_edits.discover(group, self._world)):
                return None
            proposal.group_edits[found.text] = found
        for each in believed.values():
            if revealed := group_edits.reveal(each, group, face, booted, self._world):
                proposal.group_edits[revealed.text] = revealed
            elif edit := pod_edit(each, shape, face.template, estimated=False):
                proposal.pod_edits[edit.text] = edit
            else:
                return None
        return proposal

    def _check(self, proposal: _Proposal, stuck: Demand) -> Fix | None:
        group, stop = proposal.assessment.group, proposal.assessment.stop
        pod_edits, edits = list(proposal.pod_edits.values()), list(proposal.group_edits.values())
        pods = sum(stuck.values())
        result = self._try(pod_edits, edits, stuck)[1] if pod_edits or edits else None
        if stop and (result is None or result.pending):
            if not (lifted := group_edits.lift_limit(stop, group, self._world, None)):
                return None
            world, unbounded = self._try(pod_edits, [*edits, lifted], stuck)
            needed = group_edits.lift_limit(stop, group, self._world, (world, unbounded.fleet))
            if needed and unbounded.added and not unbounded.runaway:
                edits.append(needed)
                result = self._try(pod_edits, edits, stuck)[1]
        if result is None or (helped := pods - result.pending.total()) <= 0:
            return None
        steps = [*proposal.pod_edits, *(edit.text for edit in edits)]
        return Fix(group.name, steps, pods, helped, dict(sorted(result.added.items())))

    def _try(self, pod_edits: list[PodEdit], edits: list[GroupEdit], stuck: Demand) -> tuple[World, AfterBoot]:
        world, booted, snapshot = self._world, self._booted, self._world.snapshot
        self._spent += len(world.cluster.hosts) + sum(stuck.values())

        def edited(shape: Shape) -> Shape:
            spec = reduce(lambda spec, edit: edit.apply(spec), pod_edits, shape.spec)
            return Shape(replace(shape.pods, spec=spec), world.compiler, pod_name=shape.pod_name)

        pods = {edited(shape): count for shape, count in stuck.items()}
        snapshot = reduce(lambda snapshot, edit: edit.apply(snapshot), edits, snapshot)
        workload = next(iter(stuck)).workload
        with world.cluster.fork():
            # The replicas that have a node change too, or their old anti-affinity would still repel the others.
            for shape, hosts in list(world.cluster.where.items()) if pod_edits else ():
                if shape.workload == workload and hosts and shape.held_terms:
                    twin = edited(shape)
                    for host, count in list(hosts.items()):
                        world.cluster.evict(shape, host, count)
                        world.cluster.place(twin, host, count)
            if edits:
                world = world.reconfigured(snapshot)
                booted = BootedFaces(world)
            return world, deploy(world, booted, self._fleet, pods)


def _zone_of_volumes(shape: Shape) -> str | None:
    for _, volume in shape.volumes.bound:
        terms = volume.node_affinity.node_selector_terms if volume.node_affinity else ()
        labels = {each.key: each.values[0] for term in terms for each in term.match_expressions if each.values}
        for key, zones in (volume.labels | labels).items():
            if key in ZONE_LABELS:
                return zones.split("__")[0]
    return None


def _tightest(real: Rejection, believed: Rejection | None) -> Rejection:
    """A request has to fit CA's template as well as the real node."""
    if believed and real.cause is Cause.RESOURCE and believed.available < real.available:
        return believed
    return real
