from collections import defaultdict
from collections.abc import Iterator, Sequence

from planner.analysis.booted import LIVE, WELL_KNOWN, Booted, joins_later
from planner.analysis.findings import Confidence
from planner.analysis.prose import listing
from planner.audit.harm import Harm, consequence, label_harm, severity_of, taint_harm
from planner.audit.pools import Pool
from planner.audit.rule import Fault, Outcome, Rule
from planner.audit.scene import Scene
from planner.autoscaler.faces import Face
from planner.model.labels import CA_PREFIX
from planner.model.taints import Taint
from planner.scheduling.hosts import PER_NODE_LABELS


def check(scene: Scene) -> Iterator[Outcome]:
    for pool in scene.managed:
        faces = [face for face in dict.fromkeys(pool.group.samples) if face.kind == "sampled"]
        if faces and pool.booted:
            yield from _labels(scene, pool, pool.booted, faces)
            yield from _taints(scene, pool, pool.booted, faces)


def _labels(scene: Scene, pool: Pool, booted: Booted, faces: list[Face]) -> Iterator[Fault]:
    real, sources = booted.template.labels, booted.label_sources
    odd: defaultdict[str, list[Face]] = defaultdict(list)
    for face in faces:
        for key in {key for key, _ in face.template.labels.items() ^ real.items()}:
            odd[key].append(face)
    for key, drifted in sorted(odd.items()):
        if sources.get(key) == WELL_KNOWN or key in PER_NODE_LABELS or key.startswith(CA_PREFIX):
            continue
        by_value = {face.template.labels.get(key): face.template for face in drifted}
        harms = [label_harm(scene, pool, template, key) for template in by_value.values()]
        harm = sum(harms, Harm())
        # Platforms and operators put these on nodes in their own time, and change them with every upgrade.
        if joins_later(key) or not (harm.hurt or pool.confidence() == "high"):
            continue
        value = next(iter(by_value))
        has = f"lacks the label {key}" if value is None else f"has the label {key}={value}"
        new = f"get {key}={real[key]}" if key in real else "will not"
        yield _fault(scene, pool, drifted, harm, f"label/{key}", f"{has}, and new nodes {new}", pool.confidence())
    # A label on all of many nodes counts as booted, since a controller probably adds it. A person may have, too.
    for key in sorted(scene.apps.reading.keys() & real.keys()) if pool.confidence() == "high" else ():
        if sources[key] == LIVE and not joins_later(key):
            reliant = pool.takes & ~scene.apps.selecting({**real, key: None})
            if reliant:
                what = f"has the label {key}={real[key]}, which new nodes get only if a controller adds it"
                yield _fault(scene, pool, faces, Harm(misled=reliant), f"label/{key}", what, "low")


def _taints(scene: Scene, pool: Pool, booted: Booted, faces: list[Face]) -> Iterator[Fault]:
    real = set(booted.template.taints)
    odd: defaultdict[Taint, list[Face]] = defaultdict(list)
    for face in faces:
        for taint in real.symmetric_difference(face.template.taints):
            odd[taint].append(face)
    for taint, drifted in sorted(odd.items()):
        if pool.is_temporary(taint):
            continue
        told, booting = ([], [taint]) if taint in real else ([taint], [])
        harm = taint_harm(scene, pool, drifted[0].template, told, booting)
        what = (
            f"has the taint {taint}, and new nodes will not"
            if told
            else f"lacks the taint {taint}, which new nodes get"
        )
        yield _fault(scene, pool, drifted, harm, f"taint/{taint.key}", what, pool.confidence())


def _fault(
    scene: Scene, pool: Pool, drifted: Sequence[Face], harm: Harm, field: str, what: str, confidence: Confidence
) -> Fault:
    odd = set(drifted)
    count = sum(face in odd for face in pool.group.samples)
    severity = severity_of(scene, pool, harm, "now", confidence)
    # CA copies a member at random, and a later loop may pick a sound one.
    if severity == "error" and count < len(pool.group.samples):
        severity = "warning"
    return Fault(
        subject=pool,
        field=field,
        severity=severity,
        confidence=confidence,
        message=f"A live node {what}. CA copies that node as the group's template. "
        f"{consequence(scene, harm, 'now')}".strip(),
        hurt=scene.apps.names(harm.hurt),
        evidence=[
            f"{count} of the {len(pool.group.samples)} nodes that CA may copy, such as "
            f"{listing(each.node for each in drifted[:3])}"
        ],
        remedy="Make the node and the group's launch settings agree."
        + (" Declare a passing taint with --status-taint." if field.startswith("taint/") else ""),
    )


RULE = Rule(
    id="live-node-drift",
    summary="A live node has a label or taint that new nodes will not, or the reverse",
    rationale="While a group has a ready node, CA copies that node and ignores the tags. A label that was added by "
    "hand makes CA buy nodes that lack it. A taint that was added by hand makes CA refuse the whole group.",
    remedy="Put the label or taint in the group's launch settings, or take it off the node. For a taint that is meant "
    "to come and go, pass --status-taint to CA.",
    needs=("groups", "nodes"),
    check=check,
)
