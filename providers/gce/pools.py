"""GKE node pools: one MIG in each of their zones."""

import math
from typing import Literal

from msgspec.structs import replace

from planner.model import labels as well_known
from planner.model.groups import Boot, Fact, GkePool, KubeEnv, Machine, NodeGroup
from planner.model.quantity import CPU, GIB, GPU, MEMORY, MIB, STORAGE, Resources
from planner.model.record import Labels
from planner.model.taints import Taint
from providers.aws.managed import EFFECTS
from providers.catalogue.gce import gce_arch, gce_machine
from providers.gce.template import last_segment, read_accelerators, stray_tags, url_part
from providers.grouping.fields import UNTIL_APPLY, Fields, bounds
from providers.grouping.group_set import GroupSet

# GKE's documented reservations: the width of each tier, and the share of it that is reserved.
_CPU_TIERS = ((1, 0.06), (1, 0.01), (2, 0.005), (math.inf, 0.0025))
_MEMORY_GIB_TIERS = ((4, 0.25), (4, 0.2), (8, 0.1), (112, 0.06), (math.inf, 0.02))
_SHARED_CORE_TYPES = ("e2-micro", "e2-small", "e2-medium")
_SHARED_CORE_MILLICORES = 1060
_DEFAULT_MACHINE = "e2-medium"
_DEFAULT_DISK_GIB = 100


def cluster_settings(autopilot: bool, auto_provisioning: bool, profile: str) -> GroupSet:
    provisioners = ("GKE Autopilot",) if autopilot else ("GKE auto-provisioning",) if auto_provisioning else ()
    optimize = profile == "OPTIMIZE_UTILIZATION"
    return GroupSet(gke=True, gke_profile="optimize-utilization" if optimize else "balanced", provisioners=provisioners)


def mig_urls(pool: Fields) -> tuple[str, ...]:
    return pool.texts("instanceGroupUrls")


def with_pool(group: NodeGroup, pool: Fields, name: str, autoscaled: bool) -> NodeGroup:
    """Adds the pool's bounds to one of its MIGs."""
    autoscaling, config = pool.child("autoscaling"), pool.child("config")
    spot = config.flag("spot") or config.flag("preemptible")
    policy = autoscaling.text("locationPolicy")
    facts = GkePool(
        name, autoscaled, location_policy="ANY" if policy == "ANY" or (spot and policy != "BALANCED") else "BALANCED"
    )
    if not autoscaled:
        return replace(group, pool=facts, min_size=group.target or 0, max_size=group.target)
    limits = ("minNodeCount", "maxNodeCount", "totalMinNodeCount", "totalMaxNodeCount")
    if not autoscaling.data or autoscaling.is_open(*limits):
        return replace(group, pool=facts, unknown={**group.unknown, "bounds": UNTIL_APPLY})
    if autoscaling.size("totalMaxNodeCount"):
        least, most = bounds(autoscaling, "totalMinNodeCount", "totalMaxNodeCount")
        return replace(group, pool=replace(facts, total_min=least, total_max=most), max_size=most)
    least, most = bounds(autoscaling, "minNodeCount", "maxNodeCount")
    return replace(group, pool=facts, min_size=least, max_size=most or 0)


def mig_from_url(url: str) -> NodeGroup:
    name = last_segment(url)
    return NodeGroup(
        name=name,
        provider="gce",
        zones=tuple(filter(None, [url_part(url, "zones")])),
        project=url_part(url, "projects"),
        base_instance_name=name.removesuffix("-grp"),
    )


def with_node_config(group: NodeGroup, pool: Fields, name: str, machines: dict[str, Machine]) -> NodeGroup:
    """Stands in for the instance template that GKE makes from a pool's configuration."""
    config = pool.child("config")
    all_open = not config.data and pool.is_open("config")
    machine_type = "" if all_open or config.is_open("machineType") else config.text("machineType") or _DEFAULT_MACHINE
    machine = machines.get(machine_type) or gce_machine(machine_type)
    accelerators = read_accelerators(config.children("accelerators"))
    if machine and machine.gpus and not accelerators:
        accelerators = {machine.gpu_model: machine.gpus}
    image = config.text("imageType").lower()
    distribution: Literal["cos", "ubuntu", "windows"] = (
        "windows" if image.startswith("windows") else "ubuntu" if image.startswith("ubuntu") else "cos"
    )
    os: Literal["linux", "windows"] = "windows" if distribution == "windows" else "linux"
    disk = config.number("diskSizeGb") or _DEFAULT_DISK_GIB
    local_ssds = config.child("ephemeralStorageLocalSsdConfig").size("localSsdCount") or 0
    local_ssds = local_ssds or config.child("ephemeralStorageConfig").size("localSsdCount") or 0
    reserved = _reservations(machine_type, machine, disk, local_ssds) if machine else None
    labels = _labels(config, name, machine_type, distribution, accelerators)
    taints = _taints(config, machine_type, os, accelerators)
    max_pods = pool.child("maxPodsConstraint").number("maxPodsPerNode") or pool.number("maxPodsPerNode")

    unknown: dict[Fact, str] = dict(group.unknown)
    doubts = []
    if not machine_type:
        unknown["machine"] = UNTIL_APPLY
    if all_open or config.is_open("labels", "taints", "accelerators"):
        unknown["tags"] = UNTIL_APPLY
        doubts.append(f"a label, taint or accelerator cannot be read: {UNTIL_APPLY}")
    if not machine:
        unknown.setdefault("tags", "GKE's reservations follow from the machine type, whose shape is not known")
    if any(each.has("gpuSharingConfig") or each.has("gpuPartitionSize") for each in config.children("accelerators")):
        doubts.append("its GPUs are shared or partitioned, so a node offers more of them than are attached")
    return replace(
        group,
        instance_types=(machine_type,) if machine_type else (),
        tags=stray_tags(
            config.mapping("resourceLabels"), config.mapping("metadata"), dict.fromkeys(config.texts("tags"), "")
        ),
        kube_env=KubeEnv(
            labels,
            taints,
            reserved,
            os=os,
            distribution=distribution,
            arch=gce_arch(machine_type),
            local_ssds=local_ssds,
        ),
        boot=Boot("the node pool", "; ".join(doubts), os, labels, taints, max_pods, reserved or Resources({})),
        disk_gib=disk,
        disk_type=config.text("diskType"),
        spot=config.flag("spot") or config.flag("preemptible"),
        accelerators=accelerators,
        unknown=unknown,
    )


def _labels(config: Fields, pool: str, machine_type: str, distribution: str, accelerators: dict[str, int]) -> Labels:
    added = {
        well_known.GKE_NODEPOOL: pool,
        "cloud.google.com/machine-family": "n1"
        if machine_type.startswith("custom")
        else machine_type.partition("-")[0],
        "cloud.google.com/gke-os-distribution": distribution if distribution != "windows" else "",
        "cloud.google.com/gke-boot-disk": config.text("diskType"),
        "cloud.google.com/gke-container-runtime": "containerd",
        "cloud.google.com/gke-provisioning": next(
            (key for key in ("spot", "preemptible") if config.flag(key)), "standard"
        ),
        well_known.GKE_SPOT: "true" if config.flag("spot") else "",
        well_known.GKE_PREEMPTIBLE: "true" if config.flag("preemptible") else "",
        well_known.GKE_ACCELERATOR: next(iter(accelerators), ""),
        "iam.gke.io/gke-metadata-server-enabled": (
            "true" if config.child("workloadMetadataConfig").text("mode") == "GKE_METADATA" else ""
        ),
    }
    return {key: value for key, value in added.items() if value} | config.mapping("labels")


def _taints(config: Fields, machine_type: str, os: str, accelerators: dict[str, int]) -> tuple[Taint, ...]:
    taints = []
    for each in config.children("taints"):
        if each.is_open("key", "value", "effect"):
            continue
        if each.text("effect") not in EFFECTS:
            raise each.error("effect", f"expected one of {', '.join(EFFECTS)}")
        taints.append(Taint(each.required("key"), each.text("value"), EFFECTS[each.text("effect")]))
    automatic = (
        (Taint(GPU, "present"), bool(accelerators)),
        (Taint(well_known.ARCH, "arm64"), gce_arch(machine_type) == "arm64"),
        (Taint("node.kubernetes.io/os", "windows"), os == "windows"),
    )
    return tuple(dict.fromkeys([*taints, *(taint for taint, applies in automatic if applies)]))


def _tiered(amount: float, tiers: tuple[tuple[float, float], ...]) -> float:
    reserved = 0.0
    for width, share in tiers:
        reserved += min(amount, width) * share
        amount = max(0, amount - width)
    return reserved


def _reservations(machine_type: str, machine: Machine, disk_gib: int, local_ssds: int) -> Resources:
    millicores = round(_tiered(machine.cpus, _CPU_TIERS) * 1000, 1)
    memory_mib = 255 if machine.memory_mib < 1024 else _tiered(machine.memory_mib / 1024, _MEMORY_GIB_TIERS) * 1024
    storage_gib = min(25 + 25 * local_ssds, 100) if local_ssds else min(disk_gib // 2, disk_gib * 35 // 100 + 6, 100)
    return Resources(
        {
            CPU: _SHARED_CORE_MILLICORES if machine_type in _SHARED_CORE_TYPES else int(millicores),
            MEMORY: int(memory_mib) * MIB,
            STORAGE: storage_gib * GIB,
        }
    )
