"""A snapshot, compiled: the cluster as it stands, the pods that wait, and the groups as CA sees them."""

import copy
from collections import Counter, defaultdict

from msgspec.structs import replace

from planner.autoscaler.discovery import Discovery, names_group
from planner.autoscaler.faces.builder import FaceBuilder
from planner.autoscaler.group import Group
from planner.autoscaler.pending import Ignored, Waiting, why_ignored
from planner.autoscaler.readiness import is_draining, node_state, seconds_since, too_many_unready
from planner.autoscaler.settings import Settings
from planner.model.groups import NodeGroup
from planner.model.labels import HOSTNAME
from planner.model.nodes import Node
from planner.model.pods import Pod, PodSet
from planner.model.snapshot import Snapshot
from planner.scheduling.cluster import Cluster
from planner.scheduling.compiler import Compiler
from planner.scheduling.fit import Fits
from planner.scheduling.hosts import Host
from planner.scheduling.shape import Demand, Shape

_SETTLING_SECONDS = 60


class World:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.settings = Settings(snapshot)
        self.compiler = Compiler(snapshot, self.settings.behaviour)
        self.cluster = Cluster()
        self.fits = Fits(self.cluster)
        self.nodes = {node.name: node for node in sorted(snapshot.nodes, key=lambda node: node.name)}
        self.hosts = {name: self.cluster.add_host(self._host(node)) for name, node in self.nodes.items()}
        self.running: dict[Shape, list[Pod]] = {}
        self.waiting: dict[Shape, Waiting] = {}
        # Pods on nodes that CA is draining. CA finds room for them as if they were pending.
        self.draining: Demand = {}
        self._draining_nodes = {name for name, node in self.nodes.items() if is_draining(node)}
        for pods in sorted(snapshot.pods, key=lambda pods: (pods.workload, pods.pods[0].name if pods.pods else "")):
            self._add_running(pods)
            self._add_waiting(pods)
        self._read_groups()

    def reconfigured(self, snapshot: Snapshot) -> "World":
        """The same pods under an edited snapshot's groups, flags and nodes. Call inside a fork of the cluster."""
        other = copy.copy(self)
        other.snapshot, other.settings = snapshot, Settings(snapshot)
        other.nodes, other.hosts = self.nodes.copy(), self.hosts.copy()
        for node in snapshot.nodes:
            if node is not self.nodes[node.name] and (old := self.hosts[node.name]) in self.cluster.hosts:
                pods = dict(old.pods)
                self.cluster.remove_host(old)
                other.nodes[node.name], other.hosts[node.name] = node, self.cluster.add_host(self._host(node))
                for shape, count in pods.items():
                    self.cluster.place(shape, other.hosts[node.name], count)
        other._read_groups()
        return other

    def ignores(self, shape: Shape) -> Ignored | None:
        """Why CA would not look at these pods, if they had no node."""
        return self.waiting[shape].ignored if shape in self.waiting else why_ignored(shape, Pod(""), self.settings)

    def _host(self, node: Node) -> Host:
        template = self.compiler.template(
            node.labels,
            node.taints,
            node.allocatable,
            node.capacity,
            unschedulable=node.unschedulable,
            volume_limits=node.volume_limits,
        )
        return Host(node.name, template, node.group, node.labels.get(HOSTNAME))

    def _add_running(self, pods: PodSet) -> None:
        bound = tuple(pod for pod in pods.pods if pod.node in self.hosts)
        for shape, members in self.compiler.shapes(replace(pods, pods=bound)) if bound else ():
            self.running[shape] = members
            for node, count in Counter(pod.node for pod in members).items():
                self.cluster.place(shape, self.hosts[node], count)
                if node in self._draining_nodes and not (pods.stays_with_node or shape.terminating):
                    self.draining[shape] = self.draining.get(shape, 0) + count

    def _add_waiting(self, pods: PodSet) -> None:
        alike: defaultdict[tuple[str, str], list[Pod]] = defaultdict(list)
        for pod in pods.pods:
            if not pod.node and pod.deleted is None:
                alike[pod.state, pod.nominated_node].append(pod)
        for (_, nominated), unbound in sorted(alike.items()):
            for shape, members in self.compiler.shapes(replace(pods, pods=tuple(unbound))):
                if nominated in self.hosts:
                    self.cluster.place(shape, self.hosts[nominated], len(members))
                    self.waiting[shape] = Waiting(shape, tuple(members), nominated=True)
                else:
                    self.waiting[shape] = Waiting(shape, tuple(members), why_ignored(shape, members[0], self.settings))

    def _read_groups(self) -> None:
        snapshot = self.snapshot
        self.states = {name: node_state(node, self.settings, snapshot.captured_at) for name, node in self.nodes.items()}
        self.faces = FaceBuilder(snapshot, self.compiler, self.settings)
        self.discovery = Discovery(self.settings, snapshot.groups)
        members: defaultdict[str, list[Node]] = defaultdict(list)
        for node in self.nodes.values():
            members[node.group].append(node)
        ordered = sorted(snapshot.groups, key=lambda facts: facts.name)
        self.groups = {facts.name: self._group(facts, members[facts.name]) for facts in ordered}
        self.managed = [group for group in self.groups.values() if group.is_managed]

    def _group(self, facts: NodeGroup, nodes: list[Node]) -> Group:
        snapshot, settings = self.snapshot, self.settings
        machine = snapshot.machines.get(facts.instance_types[0]) if facts.instance_types else None
        buildable = machine is not None and not facts.unbuildable and facts.origin != "nodes"
        advertised = self.faces.advertised(facts, machine) if machine and buildable else None

        usable = [node for node in nodes if self.states[node.name] == "ready" and not node.unschedulable]
        usable = [node for node in usable if node.name not in self._draining_nodes] or usable
        settled = [node for node in usable if seconds_since(node.changed, snapshot.captured_at) > _SETTLING_SECONDS]
        samples = [self.faces.sampled(self.hosts[node.name], facts, advertised) for node in settled]
        for identifier, reported in snapshot.reported_templates.items():
            if names_group(identifier, facts):
                samples = [self.faces.reported(reported)]
        fallbacks = usable or (nodes if settings.behaviour.unready_nodes_can_be_templates else [])

        states = Counter(self.states[node.name] for node in nodes)
        target = len(nodes) if facts.target is None else facts.target
        never_joined = self._never_joined(facts, nodes)
        backoff = next((why for name, why in snapshot.autoscaler.backoff.items() if names_group(name, facts)), None)
        upcoming = max(0, target - (len(nodes) - states["starting"]) - len(never_joined))
        return Group(
            facts,
            self.discovery.membership(facts),
            tuple(nodes),
            target,
            upcoming=0 if backoff is not None and settings.behaviour.backoff_cancels_upcoming else upcoming,
            never_joined=never_joined,
            unhealthy=too_many_unready(states["unready"], len(nodes), settings),
            backoff=backoff,
            advertised=advertised,
            samples=tuple(samples),
            last_resort=self.faces.sampled(self.hosts[fallbacks[0].name], facts, advertised) if fallbacks else None,
        )

    def _never_joined(self, facts: NodeGroup, nodes: list[Node]) -> tuple[str, ...]:
        if "Node" in self.snapshot.missing_kinds:
            return ()
        joined = {node.provider_id for node in nodes}
        return tuple(
            member.provider_id
            for member in facts.members or ()
            if member.provider_id not in joined
            and member.created is not None
            and self.snapshot.captured_at is not None
            and seconds_since(member.created, self.snapshot.captured_at) > self.settings.provision_seconds
        )
