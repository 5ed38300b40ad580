"""What `simulate`, `explain` and `groups` answer. These records are the JSON output and the Python API's results."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal

from planner.model.pods import WorkloadId
from planner.model.record import Labels, Record
from planner.model.snapshot import Gap
from planner.model.taints import Taint
from planner.scheduling.shape import Shape

SCHEMA_VERSION = 1
Severity = Literal["note", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = ("note", "warning", "error")
Verdict = Literal["unknown", "ignored", "stranded", "limited", "hidden", "never", "scale-up", "fits"]
VERDICT_SEVERITIES: dict[str, Severity] = {
    "stranded": "error",
    "hidden": "error",
    "never": "error",
    "limited": "warning",
    "unknown": "warning",
    "ignored": "note",
}
# takes: CA would grow the group and the pod would run. limited: it would, but for a limit. hidden: its nodes would
# take the pod and CA does not see that. misleads: CA believes so, and its nodes would not. refuses: neither.
Standing = Literal["takes", "limited", "hidden", "misleads", "refuses", "unknown"]
Counts = dict[str, int]


def counts(counted: Mapping[str, int]) -> Counts:
    return {name: count for name, count in sorted(counted.items()) if count}


def by_workload(pods: Mapping[Shape, int]) -> Counts:
    counted: Counter[str] = Counter()
    for shape, count in pods.items():
        counted[str(shape.workload)] += count
    return counts(counted)


class Blocker(Record, frozen=True):
    """One reason why a new node of a group would refuse a pod."""

    cause: str
    # Who refuses: CA's template, the node that really boots, or both.
    face: Literal["template", "booted", "both"]
    message: str
    subject: str = ""
    # Quantities, for a resource.
    needed: str | None = None
    available: str | None = None
    did_you_mean: str | None = None


class GroupStanding(Record, frozen=True):
    """How one group stands towards one workload."""

    group: str
    instance_type: str
    standing: Standing
    blockers: list[Blocker]
    # Why CA cannot grow the group, or why caplan cannot judge it.
    limit: str | None = None


class Fix(Record, frozen=True):
    """The smallest change that caplan found. It was simulated on top of the plan."""

    group: str
    steps: list[str]
    # Of the `pods` that were stuck, `helped` ran.
    pods: int
    helped: int
    added: Counts
    # Where the steps shrink the pod: a way to run it as it is.
    alternative: "Fix | None" = None


class WorkloadPlan(Record, frozen=True):
    namespace: str
    kind: str
    name: str
    # Pods without a node. Of those: ignored or without room once CA rests; and still without a node after boot.
    pending: int
    unhelped: int
    still_pending: int
    verdict: Verdict
    summary: str
    # CA's NotTriggerScaleUp message.
    event: str | None
    # The nearest groups first. On a very large cluster, only for workloads that are stuck.
    groups: list[GroupStanding]
    fix: Fix | None = None
    # The event that the cluster's own CA wrote, and whether it agrees with this plan.
    observed_event: str | None = None
    observed_event_agrees: bool | None = None

    @property
    def id(self) -> WorkloadId:
        return WorkloadId(self.namespace, self.kind, self.name)

    @property
    def severity(self) -> Severity | None:
        return VERDICT_SEVERITIES.get(self.verdict)


class GroupPlan(Record, frozen=True):
    name: str
    instance_type: str
    # Target sizes: now, once CA rests, and after all the waves.
    before: int
    after: int
    after_boot: int
    min: int
    max: int | None
    # The fewest and the most nodes added in any replay.
    range: tuple[int, int]
    # Pods that CA expects on the group's ordered nodes, by namespace/name.
    workloads: Counts
    managed: bool


class OptionScore(Record, frozen=True):
    group: str
    nodes: int
    pods: int
    # By expander. null where the priority expander matched no pattern.
    scores: dict[str, float | None]
    # won; tied, where chance chose another; or the expander that dropped it.
    result: str
    # It would take some of the winner's pods. Any other option gets its turn in a later loop.
    is_rival: bool


class RoundReport(Record, frozen=True):
    """One loop of CA that ordered something."""

    added: Counts
    # The pods that the winner was chosen for, by namespace/name.
    workloads: Counts
    # The best options, the winner first. Empty where the round only raised a group to its minimum.
    options: list[OptionScore]
    options_left_out: int
    reason: str


class Alternative(Record, frozen=True):
    replays: int
    added: Counts
    unhelped: Counts


class ChanceReport(Record, frozen=True):
    replays: int
    # The fewest and the most nodes added in any replay.
    range: tuple[int, int]
    # Every distinct outcome, the reported one first.
    outcomes: list[Alternative]


class NewNode(Record, frozen=True):
    """Ordered nodes that CA expects to hold the same pods."""

    group: str
    count: int
    pods: Counts
    # The share of allocatable that is requested, DaemonSets included, by resource.
    used: dict[str, float]


class AfterBootReport(Record, frozen=True):
    waves: list[Counts]
    # CA was still ordering nodes after the last wave.
    runaway: bool
    # False if replays of the waves ended differently.
    determined: bool


class KeptNode(Record, frozen=True):
    node: str
    group: str
    reason: str
    message: str


class GroupCost(Record, frozen=True):
    group: str
    instance_type: str
    nodes: int
    # US dollars for all those nodes. null when the price is not known.
    hourly: float | None
    monthly: float | None
    source: str | None = None
    date: str | None = None


class Cost(Record, frozen=True):
    groups: list[GroupCost]
    # null when any price is not known.
    hourly: float | None
    monthly: float | None


class AutoscalerReport(Record, frozen=True):
    version: str
    expanders: list[str]
    balancing: bool


class Headroom(Record, frozen=True):
    """How many more replicas can run, on top of the plan."""

    namespace: str
    kind: str
    name: str
    on_existing_nodes: int
    replicas: int
    # The search stopped before any limit did.
    at_least: bool
    added: Counts
    limits: list[str]


class Plan(Record, frozen=True):
    schema_version: int
    cluster: str
    autoscaler: AutoscalerReport
    # The what-ifs that were applied.
    changes: list[str]
    determined: bool
    added: Counts
    groups: list[GroupPlan]
    workloads: list[WorkloadPlan]
    rounds: list[RoundReport]
    chance: ChanceReport
    new_nodes: list[NewNode]
    after_boot: AfterBootReport
    # Running pods that the scheduler would evict, by namespace/name.
    preempted: Counts
    unneeded_nodes: list[str]
    kept_nodes: list[KeptNode]
    # Of all the waves.
    cost: Cost
    # What is wrong with CA or a group right now.
    alerts: list[str]
    assumptions: list[Gap]
    headroom: list[Headroom] = []


class Explanation(Record, frozen=True):
    schema_version: int
    cluster: str
    namespace: str
    kind: str
    name: str
    running: int
    pending: int
    requests: dict[str, str]
    # For a workload with no pending pod, this is about one more pod, or one that has to move.
    verdict: Verdict
    summary: str
    alerts: list[str]
    # Existing nodes that would take it, and how many refuse it for each first cause.
    nodes_with_room: int
    nodes_refusing: Counts
    groups: list[GroupStanding]
    event: str | None
    assumptions: list[Gap]
    fix: Fix | None = None
    observed_event: str | None = None


class FaceReport(Record, frozen=True):
    # advertised, sampled, reported (by CA's /snapshotz) or booted.
    kind: str
    labels: Labels
    taints: list[Taint]
    allocatable: dict[str, str]
    # Allocatable less the pods that come with the node.
    free: dict[str, str]
    pods: list[str]
    # The live node that was copied.
    node: str | None = None
    startup_taints: list[Taint] = []
    # Where each booted fact came from, by `label/KEY`, `taint/KEY` and `resource/NAME`.
    sources: dict[str, str] = {}
    # Why there may be other labels or taints.
    incomplete: str | None = None


class GroupReport(Record, frozen=True):
    name: str
    provider: str
    instance_types: list[str]
    zones: list[str]
    nodes: int
    target: int
    min: int
    max: int | None
    managed: bool
    problems: list[str]
    # The face that CA uses now. A face that cannot be built is absent.
    template: FaceReport | None = None
    advertised: FaceReport | None = None
    sampled: FaceReport | None = None
    booted: FaceReport | None = None
    # Where CA's own template, from /snapshotz, differs from the one that caplan would have built.
    model_differences: list[str] | None = None


class GroupsReport(Record, frozen=True):
    schema_version: int
    cluster: str
    groups: list[GroupReport]
    assumptions: list[Gap]
