"""The rules, one to a file, in the order in which reports list them."""

from planner.audit.rule import Rule

RULES: tuple[Rule, ...] = ()
