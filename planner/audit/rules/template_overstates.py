from collections.abc import Iterator

from planner.analysis.booted import ASSUMED, ESTIMATED
from planner.analysis.findings import Confidence
from planner.analysis.prose import amount, listing, named_amount
from planner.audit import snippets
from planner.audit.apps import AppSet
from planner.audit.fixes import Fix, advertise, quantity
from planner.audit.gaps import Faces, comparing
from planner.audit.harm import Harm, gap
from planner.audit.rule import Fault, Outcome, Rule
from planner.model.quantity import CPU, GPU, MEMORY, NO_RESOURCES, PODS, STORAGE

# Estimated allocatable memory is this close to what nodes have been measured to have.
_ESTIMATE_ERROR = 0.01


def compare(faces: Faces) -> Iterator[Outcome]:
    scene, pool, told, real = faces.scene, faces.pool, faces.advertised, faces.booted.template
    apps, covered = scene.apps, faces.left_to_malformed("resources")
    tempted = apps.taken_by(told) & apps.selecting(real.labels) & apps.tolerating(real.taints) & apps.scalable
    crowded = _crowded(faces, tempted & apps.fitting(real.free)) if pool.exposure == "now" else {}
    for resource in told.allocatable:
        promised, left = scene.free(told, resource), scene.free(real, resource)
        if promised <= max(0, left) or resource in covered:
            continue
        source = faces.booted.resource_sources.get(resource)
        has = amount(resource, max(0, left))
        what = f"CA's template has room for {named_amount(resource, promised)}, but a real node has room for {has}."
        evidence = [
            f"allocatable: {amount(resource, told.allocatable[resource])} advertised, "
            f"{amount(resource, real.allocatable.amount(resource))} real ({source or 'it has none'})"
        ]
        confidence: Confidence = pool.confidence(source) if source else "medium"
        misled = tempted & apps.asking_more(resource, left)
        if misled and source == ESTIMATED and resource in (MEMORY, STORAGE):
            margin = int(real.allocatable.amount(resource) * _ESTIMATE_ERROR)
            confidence = confidence if misled & apps.asking_more(resource, left + margin) else "low"
        beyond_machine = told.allocatable[resource] > real.capacity.amount(resource) * 1.1
        fix, field = _fix(faces, resource), f"resources/{resource}"
        if misled or (resource not in crowded and faces.is_stated(resource) and beyond_machine):
            # CA adds to its copy of a live node each advertised resource that the node lacks.
            copied = source is None and any(each.allocatable.amount(resource) for each in pool.samples)
            yield gap(
                scene,
                pool,
                Harm(misled=misled),
                fix,
                field=field,
                what=what,
                evidence=evidence,
                confidence=confidence,
                exposure="now" if copied and not pool.is_fixed else None,
            )
        elif resource in crowded:
            hurt = apps.names(crowded[resource])
            yield Fault(
                subject=pool,
                field=field,
                severity="warning" if resource == PODS else "note",
                confidence=confidence,
                message=f"{what} From zero, CA orders too few nodes for {listing(hurt, 3)}, "
                "and the rest come a boot later.",
                hurt=hurt,
                evidence=evidence,
                remedy=fix.remedy,
                snippets=fix.snippets,
            )
    yield from _more_gpus_than_built_in(faces, tempted)


def _more_gpus_than_built_in(faces: Faces, tempted: AppSet) -> Iterator[Fault]:
    """The booted face takes a tag's word for the GPUs, because a device plugin can share each one out."""
    scene, pool, booted = faces.scene, faces.pool, faces.booted
    machine, told = scene.snapshot.machines.get(booted.instance_type), faces.advertised.allocatable.amount(GPU)
    if machine and told > machine.gpus and booted.resource_sources.get(GPU) == ASSUMED:
        remedy = "Unless the device plugin shares GPUs out, by time-slicing or MIG, advertise the machine's own count."
        yield gap(
            scene,
            pool,
            Harm(misled=tempted & scene.apps.asking_more(GPU, machine.gpus)),
            advertise(scene, pool, "resources", GPU, str(machine.gpus), remedy),
            field=f"resources/{GPU}",
            what=f"CA's template has {named_amount(GPU, told)}, but a {booted.instance_type} has {machine.gpus}.",
            evidence=["no live node shows how many the device plugin offers"],
            confidence="low",
            unjudged="note",
        )


def _crowded(faces: Faces, candidates: AppSet) -> dict[str, AppSet]:
    """By the resource that runs out: the apps of which CA expects more pods on one node than it will hold."""
    scene, found = faces.scene, dict[str, AppSet]()
    told, real = (
        {resource: scene.free(side, resource) for resource in faces.advertised.allocatable}
        for side in (faces.advertised, faces.booted.template)
    )
    for shape, members in scene.apps.by_requests:
        if members & candidates:
            asked = [(PODS, 1), *((name, each) for name, each in shape.requests.items() if each and name in told)]
            held, resource = min((real[name] // each, name) for name, each in asked)
            if held < min(told[name] // each for name, each in asked):
                found[resource] = found.get(resource, 0) | members & candidates & scene.apps.stacking_more(held)
    return {resource: apps for resource, apps in found.items() if apps}


def _fix(faces: Faces, resource: str) -> Fix:
    scene, pool, told, real = faces.scene, faces.pool, faces.advertised, faces.booted.template
    # Where real DaemonSet pods take more than CA counts for them, the difference comes off too.
    excess = scene.free(told, resource) - scene.free(real, resource)
    true = max(0, min(told.allocatable[resource] - excess, real.allocatable.amount(resource)))
    remedy = "Advertise what a node really has, so that CA picks a group that fits."
    env = pool.facts.kube_env
    if env is None or pool.facts.pool or resource not in (CPU, MEMORY, STORAGE) or faces.is_stated(resource):
        withheld = told.capacity[resource] - told.allocatable[resource]
        return advertise(scene, pool, "resources", resource, quantity(resource, true + withheld), remedy)
    reserved = env.kube_reserved or NO_RESOURCES
    more = {resource: reserved.amount(resource) + told.allocatable[resource] - true}
    return Fix(remedy, snippets.kube_env("kube_reserved", (reserved | more).as_text()))


RULE = Rule(
    id="template-overstates",
    summary="Pods fit the group's template, but not its real nodes",
    rationale="An AWS template has the machine's whole CPU and memory and 110 pod slots. A real node loses the "
    "kernel's share, the kubelet's reservations and the eviction threshold, and its pod limit follows its network "
    "interfaces. A pod that falls in the gap buys a node that it cannot use. Many small pods get too few nodes.",
    remedy="Advertise the real allocatable amounts in node-template/resources tags, or on GCE in kube_reserved. "
    "Then lower the request, or add a group of larger nodes.",
    needs=("groups",),
    check=comparing(compare),
)
