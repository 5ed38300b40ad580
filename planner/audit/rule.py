"""What a rule is, and what it yields."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from planner.analysis.findings import Confidence, Finding, Snippet, fingerprint_of
from planner.analysis.results import Severity
from planner.audit.pools import Pool
from planner.audit.results import RuleInfo
from planner.audit.scene import Scene
from planner.model.manifests import Location
from planner.model.pods import WorkloadId

Need = Literal["groups", "workloads", "nodes", "pods", "flags"]


class Unchecked(NamedTuple):
    """Why a rule passed over a group, or with no group, why it did not run."""

    reason: str
    group: str = ""


@dataclass(frozen=True, kw_only=True)
class Fault:
    """A finding, less what the engine can fill in."""

    # A group, a workload, or the name of something else, such as `autoscaler`.
    subject: Pool | WorkloadId | str
    field: str
    severity: Severity
    confidence: Confidence
    message: str
    remedy: str
    # The group concerned, where the subject is not one.
    pool: Pool | None = None
    hurt: Sequence[str] = ()
    evidence: Sequence[str] = ()
    snippets: Sequence[Snippet] = ()

    def finding(self, rule: str) -> Finding:
        subject, pool, hurt, location = self.subject, self.pool, list(self.hurt), None
        if isinstance(subject, Pool):
            name, pool = f"group/{subject.name}", subject
            location = Location(subject.facts.file, subject.facts.line) if subject.facts.file else None
        elif isinstance(subject, WorkloadId):
            name, hurt = f"{subject.kind}/{subject}", hurt or [str(subject)]
        else:
            name = subject
        return Finding(
            rule=rule,
            severity=self.severity,
            confidence=self.confidence,
            group=pool.name if pool else None,
            object=name,
            field=self.field,
            message=self.message,
            workloads=hurt,
            evidence=list(self.evidence),
            remedy=self.remedy,
            snippets=list(self.snippets),
            fingerprint=fingerprint_of(rule, name, self.field),
            location=location,
        )


Outcome = Fault | Unchecked


@dataclass(frozen=True, kw_only=True)
class Rule:
    id: str
    summary: str
    rationale: str
    remedy: str
    needs: tuple[Need, ...]
    check: Callable[[Scene], Iterable[Outcome]]

    @property
    def info(self) -> RuleInfo:
        return RuleInfo(self.id, self.summary, self.rationale, self.remedy)
