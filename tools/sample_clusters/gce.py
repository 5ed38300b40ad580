"""Managed instance groups and their instance templates, as gcloud would print them."""

from collections.abc import Sequence

from tools.sample_clusters.kubernetes import ZONE, Cluster, Json, spec, suffix

REGION = "us-central1"
_RESERVED = "cpu=80m,memory=1800Mi,ephemeral-storage=20Gi"
# CPUs, and memory capacity in KiB.
_SHAPES = {"n2-standard-4": (4, 16403792), "n2-standard-8": (8, 32889616)}


class Gce:
    def __init__(self, project: str) -> None:
        self.cluster = Cluster("pd.csi.storage.gke.io", "topology.gke.io/zone", "pd-balanced")
        self._project = project
        self._url = f"https://www.googleapis.com/compute/v1/projects/{project}"
        self._groups: list[Json] = []
        self._templates: list[Json] = []
        self._bounds: list[str] = []

    def files(self) -> dict[str, Json | list[Json]]:
        return {"cluster.yaml": self.cluster.dump(), "migs.json": self._groups, "templates.json": self._templates}

    def group(
        self,
        name: str,
        machine_type: str,
        zone: str,
        sizes: tuple[int, int, int],
        labels: dict[str, str],
        *,
        dedicated: str = "",
        accelerator: str = "",
        unadvertised: str = "",
    ) -> list[str]:
        """As `Eks.group`. `unadvertised` is an item that is left out of AUTOSCALER_ENV_VARS."""
        zone, (least, size, most) = f"{REGION}-{zone}", sizes
        label_list = ",".join(f"{key}={value}" for key, value in labels.items())
        taint_list = f"dedicated={dedicated}:NoSchedule" if dedicated else ""
        hints = {"kube_reserved": _RESERVED, "node_labels": label_list, "node_taints": taint_list, "os": "linux"}
        flags = {"kube-reserved": _RESERVED, "node-labels": label_list, "register-with-taints": taint_list}
        variables = ";".join(f"{key}={value}" for key, value in hints.items() if value and key != unadvertised)
        arguments = " ".join(f"--{key}={value}" for key, value in flags.items() if value)
        kube_env = f"AUTOSCALER_ENV_VARS: {variables}\nKUBELET_ARGS: {arguments}\n"
        template = f"{self._url}/global/instanceTemplates/{name}-v3"
        properties = {
            "machineType": machine_type,
            "disks": [{"boot": True, "initializeParams": {"diskSizeGb": "100", "diskType": "pd-balanced"}}],
            "guestAccelerators": [{"acceleratorType": accelerator, "acceleratorCount": 1}] if accelerator else [],
            "metadata": {"items": [{"key": "kube-env", "value": kube_env}]},
        }
        self._templates.append(
            {"kind": "compute#instanceTemplate", "name": f"{name}-v3", "selfLink": template, "properties": properties}
        )
        self._groups.append(
            {
                "kind": "compute#instanceGroupManager",
                "name": name,
                "baseInstanceName": name,
                "zone": f"{self._url}/zones/{zone}",
                "instanceTemplate": template,
                "targetSize": size,
            }
        )
        self._bounds.append(f"--nodes={least}:{most}:{self._url}/zones/{zone}/instanceGroups/{name}")
        names = [f"{name}-{suffix(f'{name}/{number}', 4)}" for number in range(size)]
        return [self._node(each, machine_type, zone, labels, dedicated) for each in names]

    def system(self, nodes: Sequence[str], flags: Sequence[str]) -> None:
        """What every cluster on GCE runs. Call it after the last group."""
        cluster = self.cluster
        cluster.daemon_set("kube-system/kube-proxy", spec("100m", "64Mi"))
        cluster.daemon_set("kube-system/csi-gce-pd-node", spec("15m", "40Mi"))
        cluster.deployment("kube-system/coredns", spec("100m", "170Mi"), nodes[:2])
        cluster.budget("kube-system/coredns")
        cluster.autoscaler(["--cloud-provider=gce", *self._bounds, *flags], nodes[0])

    def _node(self, name: str, machine_type: str, zone: str, labels: Json, dedicated: str) -> str:
        cpus, memory = _SHAPES[machine_type]
        known = {"kubernetes.io/arch": "amd64", "node.kubernetes.io/instance-type": machine_type}
        free = {"cpu": f"{cpus * 1000 - 80}m", "memory": f"{memory - 1900 * 1024}Ki"}
        return self.cluster.node(
            name,
            f"gce://{self._project}/{zone}/{name}",
            {**known, "topology.kubernetes.io/region": REGION, ZONE: zone, **labels},
            [{"key": "dedicated", "value": dedicated, "effect": "NoSchedule"}] if dedicated else [],
            {"cpu": str(cpus), "memory": f"{memory}Ki", "ephemeral-storage": "98766256Ki", "pods": "110"},
            {**free, "ephemeral-storage": "69548145000", "pods": "110"},
        )
