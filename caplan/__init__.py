"""A what-if planner for the Kubernetes Cluster Autoscaler. Only the names exported here are public."""

from caplan.api import audit, explain, groups, load, review, rules, simulate, to_json
from planner.analysis.findings import Finding
from planner.analysis.results import Explanation, GroupsReport, Plan
from planner.analysis.review.results import Review
from planner.analysis.what_if import WhatIf
from planner.audit.options import AuditOptions, Suppression
from planner.audit.results import AuditReport
from planner.model.errors import CaplanError, FetchError, InputError
from planner.model.snapshot import Snapshot

__all__ = [
    "AuditOptions",
    "AuditReport",
    "CaplanError",
    "Explanation",
    "FetchError",
    "Finding",
    "GroupsReport",
    "InputError",
    "Plan",
    "Review",
    "Snapshot",
    "Suppression",
    "WhatIf",
    "audit",
    "explain",
    "groups",
    "load",
    "review",
    "rules",
    "simulate",
    "to_json",
]
