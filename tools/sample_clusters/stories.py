"""What runs, and what is pending, in each sample."""

from tools.sample_clusters.aws import Eks
from tools.sample_clusters.gce import Gce
from tools.sample_clusters.kubernetes import Json, spec


def _in_pool(pool: str, cpu: str, memory: str) -> Json:
    return spec(cpu, memory, tolerates=pool, nodeSelector={"pool": pool})


def shop() -> Eks:
    eks, gpu = Eks("shop-prod"), {"k8s.amazonaws.com/accelerator": "nvidia-a10g"}
    general = eks.group("general", "m6a.xlarge", "ab", (2, 4, 10), {"pool": "general"})
    db = eks.group("db-1a", "m6a.xlarge", "a", (0, 1, 2), {"pool": "db"}, dedicated="db")
    eks.group("db-1b", "m6a.xlarge", "b", (0, 0, 2), {"pool": "db"}, dedicated="db")
    compute = eks.group("compute", "c6i.2xlarge", "a", (0, 1, 6), {"pool": "compute"})
    ci = eks.group("ci", "c6i.2xlarge", "a", (0, 3, 3), {"pool": "ci"}, dedicated="ci")
    eks.group("gpu", "g5.xlarge", "a", (0, 0, 4), {"pool": "gpu", **gpu}, dedicated="gpu")
    eks.group("batch", "m6i.2xlarge", "b", (0, 0, 8), {"pool": "batch"}, dedicated="batch", label_tags=False)
    eks.group("search", "r6i.xlarge", "b", (0, 0, 4), {"pool": "search"}, dedicated="search")
    eks.system(general, ["--expander=least-waste", "--skip-nodes-with-local-storage=false"])

    cluster = eks.cluster
    cluster.daemon_set("logging/fluent-bit", spec("100m", "128Mi"))
    cluster.daemon_set("kube-system/nvidia-device-plugin", spec("20m", "48Mi", nodeSelector=gpu))
    cluster.deployment("shop/storefront", spec("1", "3Gi"), general)
    cluster.budget("shop/storefront")
    cluster.deployment("shop/checkout", spec("1750m", "3Gi"), [*general, *compute * 4], pending=4)
    cluster.horizontal_autoscaler("shop/checkout", 4, 24)
    cluster.stateful_set("shop/postgres", _in_pool("db", "2", "10Gi"), db, pending_in="us-east-1b")
    cluster.job("ml/trainer", spec("3", "12Gi", gpus=1, tolerates="gpu"), pending=2)
    cluster.deployment("ml/notebook", spec("2", "8Gi", gpus=1), pending=1)
    cluster.deployment("ci/runner", _in_pool("ci", "3500m", "6Gi"), ci * 2, pending=2)
    cluster.job("data/etl", _in_pool("batch", "3", "12Gi"), pending=2, schedule="30 * * * *")
    cluster.job("data/backfill", spec("12", "8Gi"), pending=1)
    cluster.deployment("search/indexer", _in_pool("search", "2", "31Gi"), pending=1)
    return eks


def media() -> Gce:
    gce, gpu = Gce("media-prod"), {"cloud.google.com/gke-accelerator": "nvidia-l4"}
    in_a = gce.group("general-a", "n2-standard-4", "a", (1, 3, 8), {"pool": "general"})
    in_b = gce.group("general-b", "n2-standard-4", "b", (1, 3, 8), {"pool": "general"})
    gce.group("highmem", "n2-highmem-4", "a", (0, 0, 4), {"pool": "highmem"})
    encode = gce.group("encode", "n2-standard-8", "a", (0, 3, 4), {"pool": "encode"}, dedicated="encode")
    gce.group("gpu", "g2-standard-8", "a", (0, 0, 4), {"pool": "gpu", **gpu}, dedicated="gpu", accelerator="nvidia-l4")
    gce.group(
        "batch", "n2-standard-8", "b", (0, 0, 6), {"pool": "batch"}, dedicated="batch", unadvertised="node_labels"
    )
    gce.group(
        "ingest", "n2-highcpu-8", "b", (0, 0, 3), {"pool": "ingest"}, dedicated="ingest", unadvertised="node_taints"
    )
    gce.system([in_a[0], in_b[0]], ["--expander=priority,least-waste"])

    cluster = gce.cluster
    priorities = "20:\n  - general-.*\n  - highmem\n10:\n  - .*\n"
    cluster.add("v1", "ConfigMap", "kube-system/cluster-autoscaler-priority-expander", data={"priorities": priorities})
    cluster.daemon_set("logging/fluent-bit", spec("100m", "128Mi"))
    cluster.daemon_set("kube-system/nvidia-device-plugin", spec("20m", "48Mi", nodeSelector=gpu))
    cluster.deployment("web/player", spec("1", "4Gi"), [*in_a, *in_b, in_a[0], in_a[2], in_b[0], in_b[2]])
    cluster.horizontal_autoscaler("web/player", 6, 30)
    cluster.budget("web/player")
    cluster.deployment("web/cache", spec("1500m", "12Gi"), pending=2)
    cluster.stateful_set("data/kafka", spec("2", "8Gi"), [in_a[1], in_b[1]], pending_in="us-central1-f")
    cluster.deployment("ml/captioner", spec("6", "24Gi", gpus=1, tolerates="gpu"), pending=1)
    cluster.deployment("video/encoder", _in_pool("encode", "3500m", "12Gi"), encode * 2, pending=4)
    cluster.job("video/thumbnails", spec("1", "2Gi", nodeSelector={"pool": "encode"}), pending=1)
    cluster.job("video/remaster", spec("3", "48Gi"), pending=1)
    cluster.job("data/rollup", _in_pool("batch", "3", "12Gi"), pending=2, schedule="30 * * * *")
    cluster.deployment("video/uploader", spec("2", "2Gi", nodeSelector={"pool": "ingest"}), pending=2)
    cluster.deployment("web/search", spec("500m", "2Gi", nodeSelector={"pool": "genral"}), pending=2)
    return gce


def arm_pin(name: str, *, arm_nodes: int, arm_workload: bool = False, pinned_controller: bool = False) -> Eks:
    eks, on_arm = Eks(name), {"kubernetes.io/arch": "arm64"}
    x86 = eks.group("x86", "m6a.xlarge", "a", (2, 3, 10), {"pool": "x86"})
    arm = eks.group("arm64", "m7g.xlarge", "a", (0, arm_nodes, 10), {"pool": "arm64"})
    eks.system(x86, ["--expander=least-waste"])
    eks.cluster.deployment(
        "shop/storefront", spec("1200m", "4Gi", nodeSelector={"kubernetes.io/arch": "amd64"}), x86 * 2
    )
    if arm_workload:
        eks.cluster.deployment("shop/images", spec("1200m", "4Gi", nodeSelector=on_arm), arm * 2)
    if pinned_controller:
        eks.cluster.deployment("platform/dns-controller", spec("100m", "128Mi", nodeSelector=on_arm), arm * 2)
    return eks
