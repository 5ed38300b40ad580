"""The scheduler: cluster state, filters, scoring and preemption."""
