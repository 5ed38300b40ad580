"""NodeUnschedulable and TaintToleration."""

from collections.abc import Iterator

from planner.model.taints import Taint, is_tolerated
from planner.scheduling.hosts import Host
from planner.scheduling.rejection import Cause, Rejection
from planner.scheduling.shape import Shape

CORDON = Taint("node.kubernetes.io/unschedulable")


def rejections(shape: Shape, host: Host) -> Iterator[Rejection]:
    if host.template.unschedulable and not is_tolerated(CORDON, shape.spec.tolerations):
        yield Rejection(Cause.CORDONED)
    yield from untolerated(shape, host)


def untolerated(shape: Shape, host: Host) -> Iterator[Rejection]:
    for taint in host.template.taints:
        if taint.blocks and not is_tolerated(taint, shape.spec.tolerations):
            yield Rejection(Cause.TAINT, taint.key, taint=taint)
