"""CA's core work on templates: cleaning them, and adding the pods that come with a node."""

from collections.abc import Hashable

from planner.autoscaler.faces import Face, Sketch, aws, gce
from planner.autoscaler.faces.daemons import ASSUMED_KUBE_PROXY, daemon_sets
from planner.autoscaler.pending import is_expendable
from planner.autoscaler.readiness import lasting_taints
from planner.autoscaler.settings import Settings
from planner.model import labels as keys
from planner.model.groups import Machine, NodeGroup
from planner.model.quantity import NO_RESOURCES
from planner.model.record import Labels
from planner.model.snapshot import ReportedTemplate, Snapshot
from planner.scheduling.compiler import Compiler
from planner.scheduling.hosts import Host
from planner.scheduling.shape import Shape

_BETA_LABELS = {keys.INSTANCE_TYPE: keys.BETA_INSTANCE_TYPE, keys.REGION: keys.BETA_REGION, keys.ZONE: keys.BETA_ZONE}


def beta_labels(labels: Labels) -> Labels:
    return {beta: labels[stable] for stable, beta in _BETA_LABELS.items() if stable in labels}


class FaceBuilder:
    def __init__(self, snapshot: Snapshot, compiler: Compiler, settings: Settings) -> None:
        self._compiler = compiler
        self._settings = settings
        self._behaviour = settings.behaviour
        self._kube_proxy = compiler.shape(ASSUMED_KUBE_PROXY)
        self._samples: dict[Hashable, Face] = {}
        self.daemons = daemon_sets(snapshot, compiler)

    def advertised(self, group: NodeGroup, machine: Machine) -> Face:
        sketch = aws.sketch(group, machine, self._behaviour) if group.provider == "aws" else gce.sketch(group, machine)
        taints = lasting_taints(sketch.taints, self._settings)
        labels = sketch.labels | beta_labels(sketch.labels)
        matched = sketch.labels if self._behaviour.beta_labels_follow_daemon_matching else labels
        probe = Host(group.name, self._compiler.template(matched, taints, NO_RESOURCES))
        residents = [self._kube_proxy, *(daemon.assumed for daemon in self.daemons if daemon.runs_on(probe))]
        return self._face(Sketch(labels, taints, sketch.capacity, sketch.allocatable), residents, {}, None)

    def sampled(self, host: Host, group: NodeGroup, advertised: Face | None) -> Face:
        """CA's copy of a live node. Members that look the same give the same face."""
        real, settings = host.template, self._settings
        drops_expendable = self._behaviour.live_templates_drop_expendable_pods
        residents = [
            shape
            for shape, _ in host.occupants()
            if (shape.pods.controller_kind == "DaemonSet" or shape.pods.is_mirror)
            and not shape.terminating
            and not (drops_expendable and is_expendable(shape, settings))
        ]
        # A static pod carries its node's name, so compare pods by what they take.
        key = (group.name, advertised, real.node_class, real.allocatable, tuple(sorted(s.need for s in residents)))
        if key not in self._samples:
            sketch = Sketch(real.labels, lasting_taints(real.taints, settings), real.capacity, real.allocatable)
            if advertised and group.provider == "aws" and not settings.balancing_labels:
                sketch = sketch._replace(
                    capacity=advertised.template.capacity | real.capacity,
                    allocatable=advertised.template.allocatable | real.allocatable,
                )
            limits = real.volume_limits if settings.templates_have_attach_limits else {}
            self._samples[key] = self._face(sketch, residents + self._missing_daemons(host, sketch), limits, host)
        return self._samples[key]

    def reported(self, reported: ReportedTemplate) -> Face:
        node = reported.node
        residents = [shape for pods in reported.pods for shape in [self._compiler.shape(pods)] * len(pods.pods)]
        labels = {key: value for key, value in node.labels.items() if key != keys.HOSTNAME}
        taints = lasting_taints(node.taints, self._settings)
        template = self._compiler.template(labels, taints, node.allocatable, node.capacity, residents=residents)
        return Face(template, "reported")

    def _missing_daemons(self, host: Host, sketch: Sketch) -> list[Shape]:
        present = {shape.workload for shape, _ in host.occupants() if not shape.terminating}
        probe = Host(host.name, self._compiler.template(sketch.labels, sketch.taints, NO_RESOURCES))
        return [
            daemon.assumed
            for daemon in self.daemons
            if daemon.pods.workload not in present and self._is_forced(daemon.assumed) and daemon.runs_on(probe)
        ]

    def _is_forced(self, daemon: Shape) -> bool:
        spec = daemon.spec
        critical = spec.priority_class_name == "system-node-critical" and spec.preemption_policy != "Never"
        return self._settings.force_daemon_sets or (critical and self._behaviour.live_templates_gain_critical_daemons)

    def _face(self, sketch: Sketch, residents: list[Shape], limits: dict[str, int], copied: Host | None) -> Face:
        labels = {key: value for key, value in sketch.labels.items() if key != keys.HOSTNAME}
        if self._behaviour.templates_are_labelled:
            labels[keys.CA_PREFIX + "template-node"] = "true"
        cordoned = copied is not None and copied.template.unschedulable and not self._settings.scale_from_unschedulable
        template = self._compiler.template(
            labels,
            sketch.taints,
            sketch.allocatable,
            sketch.capacity,
            residents=residents,
            unschedulable=cordoned,
            volume_limits=limits,
        )
        return Face(template, "sampled", copied.name) if copied else Face(template, "advertised")
