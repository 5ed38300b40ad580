"""Whom one difference between a template and the real node hurts, and how badly."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from planner.analysis.findings import Confidence
from planner.analysis.prose import listing
from planner.analysis.results import Severity
from planner.audit.apps import AppSet, union
from planner.audit.fixes import Fix
from planner.audit.pools import Exposure, Pool
from planner.audit.rule import Fault
from planner.audit.scene import Scene
from planner.model.taints import Taint
from planner.scheduling.hosts import Template

_WHEN = {
    "now": "",
    "later": "Once the group is empty and CA has restarted, ",
    "never": "If the group is ever to grow from zero, ",
}


@dataclass(frozen=True)
class Harm:
    # The real node would take them, and CA thinks not.
    hidden: AppSet = 0
    # CA buys a node for them that refuses them.
    misled: AppSet = 0

    @property
    def hurt(self) -> AppSet:
        return self.hidden | self.misled

    def __add__(self, other: "Harm") -> "Harm":
        return Harm(self.hidden | other.hidden, self.misled | other.misled)


def label_harm(scene: Scene, pool: Pool, template: Template, key: str) -> Harm:
    """Of one label alone: each side is tried with the other's value."""
    apps = scene.apps
    if key not in apps.reading:
        return Harm()
    told = template.labels.get(key)
    hidden = union(apps.taken_by(real) & ~apps.selecting({**real.labels, key: told}) for real in pool.variants)
    allowed = union(apps.selecting({**template.labels, key: real.labels.get(key)}) for real in pool.variants)
    return Harm(hidden & apps.scalable, apps.taken_by(template) & ~allowed & apps.scalable)


def taint_harm(scene: Scene, pool: Pool, template: Template, told: Iterable[Taint], real: Iterable[Taint]) -> Harm:
    """Of taints that only the template has, and that only the real node has."""
    apps = scene.apps
    hidden, misled = pool.takes & ~apps.tolerating(told), apps.taken_by(template) & ~apps.tolerating(real)
    return Harm(hidden & apps.scalable, misled & apps.scalable)


def shortage_harm(scene: Scene, pool: Pool, template: Template, resource: str) -> Harm:
    """Of a template that has less of a resource than the real node."""
    apps = scene.apps
    taken = apps.taken_by(pool.booted.template) if pool.booted else 0
    return Harm(hidden=taken & apps.asking_more(resource, scene.free(template, resource)) & apps.scalable)


def severity_of(scene: Scene, pool: Pool, harm: Harm, exposure: Exposure, confidence: Confidence) -> Severity:
    if not harm.hurt or exposure == "never":
        return "note"
    stranded = harm.hurt & ~scene.served_without(pool) | harm.misled & scene.apps.pending
    return "error" if stranded and exposure == "now" and confidence != "low" else "warning"


def consequence(scene: Scene, harm: Harm, exposure: Exposure) -> str:
    names, clauses = scene.apps.names, []
    if harm.misled:
        clauses.append(f"can buy a node here for {listing(names(harm.misled), 3)}, which cannot run on it")
    if harm.hidden:
        clauses.append(f"will not grow it for {listing(names(harm.hidden), 3)}")
    if clauses:
        return f"{_WHEN[exposure]}CA {', and '.join(clauses)}."
    return "No workload depends on that today." if scene.knows_workloads else ""


def gap(
    scene: Scene,
    pool: Pool,
    harm: Harm,
    fix: Fix,
    *,
    field: str,
    what: str,
    evidence: Sequence[str],
    confidence: Confidence,
    unjudged: Severity = "warning",
    exposure: Exposure | None = None,
) -> Fault:
    """A fault in what a group advertises. `unjudged` is its severity where there are no workloads to judge by."""
    exposure = exposure or pool.exposure
    severity = severity_of(scene, pool, harm, exposure, confidence)
    if not scene.knows_workloads and exposure != "never":
        severity = unjudged
    return Fault(
        subject=pool,
        field=field,
        severity=severity,
        confidence=confidence,
        message=f"{what} {consequence(scene, harm, exposure)}".strip(),
        hurt=scene.apps.names(harm.hurt),
        evidence=evidence,
        remedy=fix.remedy,
        snippets=fix.snippets,
    )
