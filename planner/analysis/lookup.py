"""Finding the workload, pod, group or node that the user named."""

from collections.abc import Collection, Iterable

from planner.analysis import prose
from planner.model.errors import InputError
from planner.model.pods import PodSet, Workload, WorkloadId
from planner.model.snapshot import Snapshot
from planner.model.spelling import did_you_mean

_SHORT_KINDS = {"deploy": "deployment", "sts": "statefulset", "ds": "daemonset", "rs": "replicaset"}
_SHORT_KINDS |= {"cj": "cronjob", "po": "pod", "rc": "replicationcontroller"}


def find_name(name: str, known: Collection[str], what: str) -> str:
    if name not in known:
        hint = did_you_mean(name, known) or (f" There are: {prose.listing(sorted(known), 8)}." if known else "")
        raise InputError(f"There is no {what} named {name}.{hint}")
    return name


def _is_kind(word: str, kind: str) -> bool:
    word = word.lower().partition(".")[0]
    return _SHORT_KINDS.get(word, word) in (kind.lower(), kind.lower() + "s")


def find_workload(
    reference: str, namespace: str | None, snapshot: Snapshot, more: Iterable[PodSet] = ()
) -> tuple[WorkloadId, str | None]:
    """Resolve `[NAMESPACE/][KIND/]NAME`. If it names a pod, the pod's name comes with its workload."""
    *qualifiers, name = reference.split("/")
    pod_sets = [*snapshot.pods, *more]
    workloads = {workload.id for workload in snapshot.workloads} | {pods.workload for pods in pod_sets}

    def fits(own_namespace: str, kind: str) -> bool:
        if len(qualifiers) == 1:
            qualified = qualifiers[0] == own_namespace or _is_kind(qualifiers[0], kind)
        else:
            qualified = not qualifiers or (qualifiers[:-1] == [own_namespace] and _is_kind(qualifiers[-1], kind))
        return qualified and namespace in (None, own_namespace)

    found: list[tuple[WorkloadId, str | None]] = [
        (each, None) for each in sorted(workloads) if each.name == name and fits(each.namespace, each.kind)
    ]
    found = found or [
        (pods.workload, name)
        for pods in pod_sets
        if fits(pods.namespace, "Pod") and any(pod.name == name for pod in pods.pods)
    ]
    if len(found) > 1:
        raise InputError(
            f"{reference} could be {prose.listing('/'.join(each) for each, _ in found)}. Name one of them."
        )
    if not found:
        elsewhere = sorted("/".join(each) for each in workloads if each.name == name)
        hint = (
            f" There is {prose.listing(elsewhere)}." if elsewhere else did_you_mean(name, (w.name for w in workloads))
        )
        raise InputError(f"There is no pod or workload {reference}{f' in {namespace}' if namespace else ''}.{hint}")
    return found[0]


def workload_of(identity: WorkloadId, snapshot: Snapshot) -> Workload:
    """The controller or, where the dump has only its pods, one made from them."""
    for workload in snapshot.workloads:
        if workload.id == identity:
            return workload
    pods = max((each for each in snapshot.pods if each.workload == identity), key=lambda each: len(each.pods))
    return Workload(
        identity.name,
        identity.namespace,
        identity.kind,
        labels=pods.labels,
        annotations=pods.annotations,
        spec=pods.spec,
    )
