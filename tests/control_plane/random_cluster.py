"""Seeded nodes, storage and pods that exercise each of the scheduler's filters."""

from random import Random

ZONE, HOSTNAME = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
ZONES = ("a", "b", "c")
NAMESPACES = ("red", "blue")
APPS = ("web", "db", "cache", "rare")
GPU, DRIVER = "example.com/gpu", "disk.example.com"
_VALUES = {ZONE: ZONES, "disk": ("ssd", "hdd"), "generation": ("3", "4", "10", "new")}
_TAINTS = [(key, value) for key in ("dedicated", "spot") for value in ("yes", "")]
_EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule")


def resource(kind, name, namespace=None, labels=None, **fields):
    return {"kind": kind, "metadata": {"name": name, "namespace": namespace, "labels": labels}, **fields}


def node(name, labels, allocatable, **spec):
    status = {"allocatable": allocatable, "capacity": allocatable, "conditions": [{"type": "Ready", "status": "True"}]}
    return resource("Node", name, labels={HOSTNAME: name, **labels}, spec=spec, status=status)


class RandomCluster(Random):
    def __init__(self, seed, size):
        super().__init__(seed)
        self.names = [f"node-{number}" for number in range(size)]
        # The claims, volumes and classes that the pods made so far need.
        self.storage = [
            resource("StorageClass", name, provisioner=provisioner, volumeBindingMode=mode, allowedTopologies=allowed)
            for name, provisioner, mode, allowed in (
                ("late", DRIVER, "WaitForFirstConsumer", None),
                (
                    "late-in-a",
                    DRIVER,
                    "WaitForFirstConsumer",
                    [{"matchLabelExpressions": [{"key": ZONE, "values": ["a"]}]}],
                ),
                ("immediate", DRIVER, "Immediate", None),
                ("manual", "kubernetes.io/no-provisioner", "WaitForFirstConsumer", None),
            )
        ]
        self._claims = {namespace: [] for namespace in NAMESPACES}

    def maybe(self, chance):
        return self.random() < chance

    def some(self, make, most=2):
        return [make() for _ in range(self.randint(1, most))]

    def nodes(self):
        for name in self.names:
            labels = {key: self.choice(values) for key, values in _VALUES.items() if self.maybe(0.85)}
            allocatable = {
                "cpu": self.choice(("1930m", "3920m", "8")),
                "memory": self.choice(("4Gi", "7500Mi", "16G")),
                "ephemeral-storage": self.choice(("10Gi", "40Gi")),
                "pods": self.choice(("3", "110", "110", "110")),
                GPU: self.choice(("0", "0", "2")),
            }
            taints = [{"key": k, "value": v, "effect": self.choice(_EFFECTS)} for k, v in self.sample(_TAINTS, 1)]
            yield node(name, labels, allocatable, taints=taints * self.maybe(0.4), unschedulable=self.maybe(0.1))
            driver = {"name": DRIVER, "nodeID": name, "allocatable": {"count": self.choice((1, 2, 25))}}
            yield resource("CSINode", name, spec={"drivers": [driver]})

    def resident(self, name):
        """A pod that is already on a node."""
        namespace = self.choice(NAMESPACES)
        container = {"name": "main", "image": "pause", "resources": {"requests": {"cpu": "300m", "memory": "600Mi"}}}
        spec = {"nodeName": self.choice(self.names), "containers": [container]}
        if self.maybe(0.5):
            container["ports"] = [self._port()]
        if self.maybe(0.15):
            spec["affinity"] = {
                "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [self._pod_term()]}
            }
        if self.maybe(0.4):
            claim = self._claim(namespace, bound=True)
            self._claims[namespace].append(claim)
            spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
        return resource("Pod", name, namespace, {"app": self.choice(APPS[:-1]), "track": self.choice("xy")}, spec=spec)

    def candidate(self, name):
        """Most are narrowed to a node or two, so that a filter that is wrong about one node changes the answer."""
        namespace = self.choice(NAMESPACES)
        spec = {"containers": [{"name": "main", "image": "pause"}], "affinity": {}}
        if self.maybe(0.6):
            spec["nodeSelector"] = {HOSTNAME: self.choice(self.names)}
        if self.maybe(0.7):
            spec["tolerations"] = [{"operator": "Exists"}] if self.maybe(0.5) else self.some(self._toleration, 3)
        features = (self._resources, self._node_affinity, self._ports, self._pod_affinity, self._spread, self._volumes)
        for add in self.sample(features, self.choice((1, 1, 2))):
            add(spec, namespace)
        return resource("Pod", name, namespace, {"app": self.choice(APPS), "track": self.choice("xy")}, spec=spec)

    def _toleration(self):
        key, value = self.choice([*_TAINTS, ("node.kubernetes.io/unschedulable", "")])
        match = {"operator": "Exists"} if self.maybe(0.5) else {"value": value}
        return {"key": key, "effect": self.choice(("", "", *_EFFECTS)), **match}

    def _resources(self, spec, _):
        def container(name, **more):
            amounts = {"cpu": f"{self.randint(1, 25)}00m", "memory": f"{self.randint(1, 40)}00Mi"}
            amounts |= {"ephemeral-storage": f"{self.randint(1, 20)}Gi"} if self.maybe(0.2) else {}
            resources = (
                {"limits": amounts | {GPU: "1"}} if self.maybe(0.1) else {self.choice(("requests", "limits")): amounts}
            )
            return {"name": name, "image": "pause", "resources": resources, **more}

        spec["containers"] += [container("work")]
        policies = self.choices((None, "Always"), k=self.randint(0, 2))
        spec["initContainers"] = [container(f"init-{n}", restartPolicy=policy) for n, policy in enumerate(policies)]
        if self.maybe(0.2):
            spec["runtimeClassName"] = "sandbox"

    def _requirement(self):
        key, operator = self.choice(list(_VALUES)), self.choice(("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"))
        if operator in ("Gt", "Lt"):
            return {"key": "generation", "operator": operator, "values": [self.choice(("3", "4", "9"))]}
        values = self.sample(_VALUES[key], self.randint(1, 2)) if operator.endswith("In") else None
        return {"key": key, "operator": operator, "values": values}

    def _node_affinity(self, spec, _):
        def term():
            by_name = {
                "key": "metadata.name",
                "operator": self.choice(("In", "NotIn")),
                "values": self.sample(self.names, 1),
            }
            expressions = self.some(self._requirement) * self.maybe(0.9)
            return {"matchExpressions": expressions, "matchFields": [by_name] * self.maybe(0.2)}

        required = {"nodeSelectorTerms": self.some(term)}
        spec["affinity"]["nodeAffinity"] = {"requiredDuringSchedulingIgnoredDuringExecution": required}

    def _port(self):
        port, address = self.choice((80, 80, 443)), self.choice(("", "0.0.0.0", "127.0.0.1", "127.0.0.2"))
        return {
            "containerPort": port,
            "hostPort": port,
            "hostIP": address,
            "protocol": self.choice(("TCP", "TCP", "UDP")),
        }

    def _ports(self, spec, _):
        container = {"name": "proxy", "image": "pause", "ports": [self._port()]}
        if self.maybe(0.3):
            container["restartPolicy"] = self.choice((None, "Always"))
        spec.setdefault("initContainers" if "restartPolicy" in container else "containers", []).append(container)

    def _selector(self):
        if self.maybe(0.6):
            return {"matchLabels": {"app": self.choice(APPS)}}
        expression = {"key": "app", "operator": self.choice(("In", "NotIn")), "values": self.sample(APPS, 2)}
        return {"matchExpressions": [expression] * self.maybe(0.8)}

    def _pod_term(self):
        scopes = (
            {},
            {},
            {"namespaces": self.sample(NAMESPACES, 1)},
            {"namespaceSelector": {}},
            {"namespaceSelector": {"matchLabels": {"team": self.choice(NAMESPACES)}}},
        )
        keys = self.choice(({}, {}, {}, {"matchLabelKeys": ["track"]}, {"mismatchLabelKeys": ["track"]}))
        topology = self.choice((HOSTNAME, HOSTNAME, ZONE))
        return {"labelSelector": self._selector(), "topologyKey": topology, **self.choice(scopes), **keys}

    def _pod_affinity(self, spec, _):
        required = {"requiredDuringSchedulingIgnoredDuringExecution": self.some(self._pod_term)}
        spec["affinity"][self.choice(("podAffinity", "podAntiAffinity"))] = required

    def _spread(self, spec, _):
        spec["topologySpreadConstraints"] = [
            {
                "topologyKey": key,
                "maxSkew": self.choice((1, 1, 2)),
                "whenUnsatisfiable": "DoNotSchedule",
                "labelSelector": self._selector(),
                "minDomains": self.choice((None, None, 2, 4)),
                "nodeAffinityPolicy": self.choice((None, "Ignore", "Ignore")),
                "nodeTaintsPolicy": self.choice((None, "Honor")),
                "matchLabelKeys": self.choice((None, None, ["track"])),
            }
            for key in self.sample((ZONE, HOSTNAME, "disk"), self.randint(1, 2))
        ]

    def _volumes(self, spec, namespace):
        def claim():
            if self._claims[namespace] and self.maybe(0.25):
                return self.choice(self._claims[namespace])
            return "absent" if self.maybe(0.05) else self._claim(namespace, bound=self.maybe(0.5))

        claims = enumerate(dict.fromkeys(self.some(claim)))
        spec["volumes"] = [{"name": f"data-{n}", "persistentVolumeClaim": {"claimName": name}} for n, name in claims]

    def _claim(self, namespace, *, bound):
        name = f"claim-{len(self.storage)}"
        modes = [self.choice(("ReadWriteOnce", "ReadWriteOnce", "ReadWriteOncePod"))]
        storage_class = "" if bound else self.choice(("late", "late", "late-in-a", "immediate", "manual"))
        spec = {"accessModes": modes, "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": storage_class}
        if bound:
            spec["volumeName"] = name
            zones = self.sample(ZONES, 2)
            term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": zones}]}
            volume = {
                "accessModes": modes,
                "capacity": {"storage": "1Gi"},
                "csi": {"driver": DRIVER, "volumeHandle": name},
            }
            volume["claimRef"] = {"namespace": namespace, "name": name}
            by_label = self.maybe(0.3)
            volume["nodeAffinity"] = None if by_label else {"required": {"nodeSelectorTerms": [term]}}
            labels = {ZONE: "__".join(zones)} if by_label else None
            self.storage.append(resource("PersistentVolume", name, labels=labels, spec=volume))
        self.storage.append(resource("PersistentVolumeClaim", name, namespace, spec=spec))
        return name
