"""Refusals, limits and amounts, in words."""

from collections.abc import Iterable

from planner.autoscaler.eviction import local_volumes
from planner.autoscaler.group import Group
from planner.autoscaler.limits import Stop
from planner.autoscaler.scale_down import Kept
from planner.model.quantity import CPU, GIB, MEMORY, MIB, PODS, is_bytes
from planner.scheduling.rejection import Cause, Rejection


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(items: Iterable[object], most: int = 4) -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def dollars(value: float) -> str:
    return f"{'-' if value < 0 else ''}${abs(value):,.2f}"


def _decimal(number: float, places: int) -> str:
    return f"{number:.{places}f}".rstrip("0").rstrip(".")


def amount(resource: str, value: int, places: int = 2) -> str:
    """Without the resource's name: `7.6`, `12.5 GiB`."""
    if resource == CPU:
        return _decimal(value / 1000, 3)
    if not is_bytes(resource) or abs(value) < MIB:
        return str(value)
    size, unit = (GIB, "GiB") if abs(value) >= GIB else (MIB, "MiB")
    return f"{_decimal(value / size, places)} {unit}"


def named_amount(resource: str, value: int) -> str:
    """`12 CPU`, `4 GiB of memory`, `1 nvidia.com/gpu`."""
    joint = " of " if is_bytes(resource) else " "
    return f"{amount(resource, value)}{joint}{'CPU' if resource == CPU else resource}"


def _shortage(rejection: Rejection, node: str) -> str:
    resource, needed, available = rejection.subject, rejection.needed, max(0, rejection.available)
    if resource == PODS:
        return f"{node} has no pod slot left after DaemonSets"
    if not available:
        return f"asks {named_amount(resource, needed)}; {node} has none"
    has = amount(resource, available)
    if has == amount(resource, needed):
        has = f"{needed - available:,} bytes less"
    return f"asks {named_amount(resource, needed)}; {node} has {has}" + (
        " after DaemonSets" if resource in (CPU, MEMORY) else ""
    )


def _unbound(rejection: Rejection) -> str:
    if rejection.found:
        return f"claim {rejection.subject} is unbound, and its class ({rejection.found}) does not wait for a pod"
    which = f"storage class {rejection.wanted} does not exist" if rejection.wanted else "it has no storage class"
    return f"claim {rejection.subject} is unbound, and {which}"


def refusal(rejection: Rejection, node: str = "the node") -> str:
    """One clause. `node` names the node, such as "CA's template"."""
    subject, wanted, found = rejection.subject, rejection.wanted, rejection.found
    has = f"{node} has no such label" if found is None else f"{node} has {found or 'an empty value'}"
    match rejection.cause:
        case Cause.RESOURCE:
            return _shortage(rejection, node)
        case Cause.TAINT:
            return f"does not tolerate {node}'s taint {rejection.taint}"
        case Cause.NODE_SELECTOR | Cause.NODE_AFFINITY:
            has = has if found is None else f"{node} has {subject}={found}"
            return f"needs {wanted}; {has}" if subject else f"its node affinity ({wanted}) matches no node"
        case Cause.NODE_PINNED:
            return f"is pinned to node {wanted}"
        case Cause.TERMS_CONFLICT:
            return "its node affinity names different nodes in one term"
        case Cause.CORDONED:
            return f"{node} is cordoned"
        case Cause.HOST_PORT:
            return f"host port {subject} is taken by {found}"
        case Cause.CLAIM_MISSING:
            return f"claim {subject} does not exist"
        case Cause.CLAIM_DELETING:
            return f"claim {subject} is being deleted"
        case Cause.CLAIM_LOST:
            return f"claim {subject} has lost its volume {wanted}"
        case Cause.CLAIM_UNBOUND:
            return _unbound(rejection)
        case Cause.CLAIM_IN_USE:
            return f"claim {subject} is ReadWriteOncePod, and another pod has it"
        case Cause.VOLUME_MISSING:
            return f"volume {subject} does not exist"
        case Cause.DISK_IN_USE:
            return f"disk {subject} is in use by {found}"
        case Cause.ATTACH_LIMIT:
            return f"attaches {plural(rejection.needed, 'volume')} of {subject}; {node} can take {rejection.available}"
        case Cause.VOLUME_AFFINITY | Cause.VOLUME_ZONE:
            return f"the volume of claim {subject} needs {wanted}" + (f"; {has}" if found else "")
        case Cause.NO_VOLUME_TO_BIND:
            return f"claim {subject} needs {wanted}" + (f"; {has}" if found else "")
        case Cause.STORAGE_FULL:
            sizes = [amount("storage", size) for size in (rejection.needed, rejection.available)]
            return f"claim {subject} asks {sizes[0]}; its driver reports {sizes[1]} for {node}"
        case Cause.SPREAD_KEY_MISSING:
            return f"spreads over {subject}; {has}"
        case Cause.SPREAD_SKEW:
            return f"one more in {found} would make a skew of {rejection.needed}; maxSkew is {rejection.available}"
        case Cause.POD_AFFINITY if not rejection.available:
            return f"must run near a pod with {wanted}, and there is none"
        case Cause.POD_AFFINITY:
            return f"must share its {subject} with a pod that has {wanted}"
        case Cause.POD_ANTI_AFFINITY:
            return f"must not share its {subject} with a pod that has {wanted}; {found} has {rejection.available}"
        case Cause.REPELLED:
            return f"the anti-affinity of {plural(rejection.available, 'pod')} keeps it out of {subject} {found}"


def stop_reason(stop: Stop, group: Group) -> str:
    match stop.kind:
        case "maximum":
            whose = f"node pool {stop.names[0]} is at its total" if stop.names else "it is at its"
            return f"{whose} maximum of {stop.limit}"
        case "backoff" if group.facts.launch_suspended:
            return "its Launch process is suspended"
        case "backoff":
            return "it is in backoff after a failed scale-up" + (f" ({group.backoff})" if group.backoff else "")
        case "unhealthy":
            return "too many of its nodes are not ready"
        case "no-template":
            return f"CA cannot build its template ({group.facts.unbuildable or 'its instance type is not known'})"
        case "totals":
            return f"one more node would pass {listing(map(total_flag, stop.names))}"
        case "node-cap":
            return f"the cluster is at --max-nodes-total={stop.limit}"
        case "cluster-unhealthy":
            return f"CA stops all scaling while {stop.limit} nodes are not ready"
        case "broken-template":
            return f"before 1.35, CA fails every scale-up while it has no template for {listing(stop.names)}"


def total_flag(total: str) -> str:
    return {CPU: "--cores-total", MEMORY: "--memory-total"}.get(total, "--gpu-total")


def kept_reason(kept: Kept) -> str:
    if kept.shape is None:
        return {
            "disabled": "scale-down is turned off",
            "unmanaged": "it is in no group that CA manages",
            "minimum": "its group is at its minimum",
            "total": f"the cluster is at the minimum of {total_flag(kept.subject)}",
            "annotation": "it has the scale-down-disabled annotation",
            "busy": f"{kept.utilization:.0%} of its {kept.subject} is requested; the threshold is {kept.threshold:.0%}",
        }[kept.reason]
    why = {
        "orphaned": "has lost its controller",
        "few-replicas": "has fewer replicas than --min-replica-count",
        "bare": "has no controller",
        "custom-controller": f"belongs to a {kept.shape.pods.controller_kind}, which CA does not know",
        "system-pod": "is in kube-system and has no disruption budget",
        "not-safe": "is annotated as not safe to evict",
        "local-storage": f"has local storage ({listing(local_volumes(kept.shape))})",
        "budget": f"is under budget {kept.subject}, which allows no more disruptions",
        "no-place": "fits on no other node",
    }[kept.reason]
    return f"{kept.shape.workload} {why}"
