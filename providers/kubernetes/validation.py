"""What the API server would refuse in the scheduling fields of a manifest, beyond their types."""

import re
from collections.abc import Iterator
from typing import Any

from planner.model.manifests import FieldPath
from planner.model.pod_spec import PREFERRED, REQUIRED, NodeAffinity, PodAffinity, PodAffinityTerm, PodSpec
from planner.model.pods import Workload
from planner.model.quantity import CPU, MEMORY, STORAGE, parse_quantity
from planner.model.record import Labels
from planner.model.selectors import LabelSelector, NodeSelectorTerm, Requirement
from planner.model.spelling import closest
from planner.model.taints import Toleration
from providers.yaml_loader import RENDER_FIRST

Problems = Iterator[tuple[FieldPath, str]]

_NAME = r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
_LABEL_KEY = re.compile(rf"(?:(?=[^/]{{1,253}}/){_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?{_NAME}")
_LABEL_VALUE = re.compile(f"(?:{_NAME})?")
_SYNTAX = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"
_CONTAINER_RESOURCES = (CPU, MEMORY, STORAGE)
_NEEDS_SELECTOR = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")


def controller_problems(workload: Workload, at: FieldPath) -> Problems:
    selector = workload.selector
    yield from label_problems(workload.labels, (*at, "template", "metadata", "labels"))
    yield from selector_problems(selector, (*at, "selector"))
    if workload.kind in _NEEDS_SELECTOR and not (selector and selector.requirements):
        yield (*at, "selector"), "needs matchLabels or matchExpressions"
    if selector and not selector.compiled.matches(workload.labels):
        yield (*at, "selector"), f"{selector} does not match the labels of the pod template"
    if workload.rollout and {workload.rollout.max_surge, workload.rollout.max_unavailable} <= {0, "0%"}:
        strategy = "strategy" if workload.kind == "Deployment" else "updateStrategy"
        yield (*at, strategy, "rollingUpdate"), "maxSurge and maxUnavailable may not both be 0"


def pod_spec_problems(spec: PodSpec, written: dict[str, Any], at: FieldPath) -> Problems:
    """`written` is the same spec as plain data, which shows what was left out and what was rounded."""
    if not spec.containers:
        yield (*at, "containers"), "needs at least one container"
    yield from _resource_problems(written.get("resources", {}), (*at, "resources"))
    for section in ("containers", "initContainers"):
        for index, container in enumerate(written.get(section, ())):
            yield from _resource_problems(container.get("resources", {}), (*at, section, index, "resources"))
            for number, port in enumerate(container.get("ports", ())):
                if not 0 <= port.get("hostPort", 0) <= 65535:
                    yield (*at, section, index, "ports", number, "hostPort"), "must be between 1 and 65535"
    yield from label_problems(spec.node_selector, (*at, "nodeSelector"))
    yield from toleration_problems(spec.tolerations, (*at, "tolerations"))
    yield from _node_affinity_problems(spec.affinity.node_affinity, (*at, "affinity", "nodeAffinity"))
    yield from _pod_affinity_problems(spec.affinity.pod_affinity, (*at, "affinity", "podAffinity"))
    yield from _pod_affinity_problems(spec.affinity.pod_anti_affinity, (*at, "affinity", "podAntiAffinity"))
    yield from _spread_problems(spec, written.get("topologySpreadConstraints", []), (*at, "topologySpreadConstraints"))
    for name in ("nodeName", "priorityClassName", "runtimeClassName", "schedulerName"):
        if "{{" in written.get(name, ""):
            yield (*at, name), RENDER_FIRST


def label_problems(labels: Labels, at: FieldPath) -> Problems:
    for key, value in labels.items():
        yield from _key_problems(key, (*at, key))
        yield from _value_problems(value, (*at, key))


def _key_problems(key: str, at: FieldPath) -> Problems:
    if len(key) > 317 or not _LABEL_KEY.fullmatch(key):
        yield at, RENDER_FIRST if "{{" in key else f"a label key is an optional DNS name and '/', then {_SYNTAX}"


def _value_problems(value: str, at: FieldPath) -> Problems:
    if not _LABEL_VALUE.fullmatch(value):
        yield at, RENDER_FIRST if "{{" in value else f"a label value is {_SYNTAX}"


def _resource_problems(written: dict[str, Any], at: FieldPath) -> Problems:
    requests, limits = (
        {name: parse_quantity(str(value)) for name, value in written.get(side, {}).items()}
        for side in ("requests", "limits")
    )
    for side, amounts in (("requests", requests), ("limits", limits)):
        for name, amount in amounts.items():
            if "/" not in name and name not in _CONTAINER_RESOURCES and not name.startswith("hugepages-"):
                meant = closest(name, (*_CONTAINER_RESOURCES, "nvidia.com/gpu"), cutoff=0.3)
                yield (*at, side, name), "not a resource of containers" + (f", unlike {meant}" if meant else "")
            yield from _key_problems(name, (*at, side, name))
            if _is_extended(name) and amount.denominator != 1:
                yield (*at, side, name), "must be a whole number"
    for name, amount in requests.items():
        if (_is_extended(name) or name.startswith("hugepages-")) and limits.get(name) != amount:
            yield (*at, "requests", name), "cannot be overcommitted, so it needs a limit equal to the request"
        elif amount > limits.get(name, amount):
            yield (
                (*at, "requests", name),
                f"{written['requests'][name]} is above the limit of {written['limits'][name]}",
            )


def _is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


def toleration_problems(tolerations: tuple[Toleration, ...], at: FieldPath) -> Problems:
    for index, each in enumerate(tolerations):
        here = (*at, index)
        if each.key:
            yield from _key_problems(each.key, (*here, "key"))
        elif each.operator != "Exists":
            yield (*here, "operator"), "must be Exists when there is no key"
        if each.operator in ("Gt", "Lt"):
            yield (*here, "operator"), "must be Equal or Exists. Gt and Lt need a feature gate that is off by default"
        if each.operator == "Exists" and each.value:
            yield (*here, "value"), "must be empty when the operator is Exists"
        yield from _value_problems(each.value, (*here, "value"))
        if each.toleration_seconds is not None and each.effect != "NoExecute":
            yield (*here, "effect"), "must be NoExecute when tolerationSeconds is set"


def _requirement_problems(each: Requirement, at: FieldPath, *, any_value: bool = False) -> Problems:
    yield from _key_problems(each.key, (*at, "key"))
    if each.operator in ("In", "NotIn") and not each.values:
        yield (*at, "values"), f"{each.operator} needs at least one value"
    if each.operator in ("Exists", "DoesNotExist") and each.values:
        yield (*at, "values"), f"{each.operator} takes no values"
    if each.operator in ("Gt", "Lt") and len(each.values) != 1:
        yield (*at, "values"), f"{each.operator} takes exactly one value"
    for index, value in enumerate(() if any_value else each.values):
        yield from _value_problems(value, (*at, "values", index))


def selector_problems(selector: LabelSelector | None, at: FieldPath) -> Problems:
    if selector is None:
        return
    yield from label_problems(selector.match_labels, (*at, "matchLabels"))
    for index, each in enumerate(selector.match_expressions):
        if each.operator in ("Gt", "Lt"):
            yield (*at, "matchExpressions", index, "operator"), "must be In, NotIn, Exists or DoesNotExist"
        yield from _requirement_problems(each, (*at, "matchExpressions", index))


def _node_term_problems(term: NodeSelectorTerm, at: FieldPath, *, preferred: bool) -> Problems:
    for index, each in enumerate(term.match_expressions):
        yield from _requirement_problems(each, (*at, "matchExpressions", index), any_value=preferred)
    for index, each in enumerate(term.match_fields):
        if each.key != "metadata.name" or each.operator not in ("In", "NotIn") or len(each.values) != 1:
            yield (*at, "matchFields", index), "can only test metadata.name, with In or NotIn and one value"


def _weight_problems(weight: int, at: FieldPath) -> Problems:
    if not 1 <= weight <= 100:
        yield (*at, "weight"), "must be between 1 and 100"


def _node_affinity_problems(affinity: NodeAffinity, at: FieldPath) -> Problems:
    if affinity.required:
        if not affinity.required.node_selector_terms:
            yield (*at, REQUIRED, "nodeSelectorTerms"), "needs at least one term"
        for index, term in enumerate(affinity.required.node_selector_terms):
            yield from _node_term_problems(term, (*at, REQUIRED, "nodeSelectorTerms", index), preferred=False)
    for index, each in enumerate(affinity.preferred):
        yield from _weight_problems(each.weight, (*at, PREFERRED, index))
        yield from _node_term_problems(each.preference, (*at, PREFERRED, index, "preference"), preferred=True)


def _pod_affinity_problems(affinity: PodAffinity, at: FieldPath) -> Problems:
    for index, term in enumerate(affinity.required):
        yield from _pod_term_problems(term, (*at, REQUIRED, index))
    for index, each in enumerate(affinity.preferred):
        yield from _weight_problems(each.weight, (*at, PREFERRED, index))
        yield from _pod_term_problems(each.pod_affinity_term, (*at, PREFERRED, index, "podAffinityTerm"))


def _pod_term_problems(term: PodAffinityTerm, at: FieldPath) -> Problems:
    if not term.topology_key:
        yield (*at, "topologyKey"), "may not be empty"
    yield from _key_problems(term.topology_key, (*at, "topologyKey"))
    yield from selector_problems(term.label_selector, (*at, "labelSelector"))
    yield from selector_problems(term.namespace_selector, (*at, "namespaceSelector"))
    yield from _label_keys_problems(term.match_label_keys, term.label_selector, (*at, "matchLabelKeys"))
    yield from _label_keys_problems(term.mismatch_label_keys, term.label_selector, (*at, "mismatchLabelKeys"))
    if set(term.match_label_keys) & set(term.mismatch_label_keys):
        yield (*at, "matchLabelKeys"), "may not share a key with mismatchLabelKeys"


def _label_keys_problems(keys: tuple[str, ...], selector: LabelSelector | None, at: FieldPath) -> Problems:
    if keys and selector is None:
        yield at, "needs a labelSelector"
    for index, key in enumerate(keys):
        yield from _key_problems(key, (*at, index))


def _spread_problems(spec: PodSpec, written: list[dict[str, Any]], at: FieldPath) -> Problems:
    seen = set()
    for index, (each, given) in enumerate(zip(spec.topology_spread_constraints, written, strict=True)):
        here = (*at, index)
        for name in ("maxSkew", "topologyKey", "whenUnsatisfiable"):
            if not given.get(name):
                yield (*here, name), "is required"
        if "{{" in each.topology_key:
            yield (*here, "topologyKey"), RENDER_FIRST
        if "minDomains" in given and not each.is_hard:
            yield (*here, "minDomains"), "needs whenUnsatisfiable: DoNotSchedule"
        if (each.topology_key, each.is_hard) in seen:
            yield (*here, "topologyKey"), "an earlier constraint has the same topologyKey and whenUnsatisfiable"
        seen.add((each.topology_key, each.is_hard))
        yield from selector_problems(each.label_selector, (*here, "labelSelector"))
        yield from _label_keys_problems(each.match_label_keys, each.label_selector, (*here, "matchLabelKeys"))
