"""NodeResourcesFit, in detail. `Shape.has_room` is the same test without the numbers."""

from collections.abc import Iterator

from planner.model.quantity import PODS
from planner.scheduling.hosts import Host
from planner.scheduling.rejection import Cause, Rejection
from planner.scheduling.shape import Shape


def rejections(shape: Shape, host: Host) -> Iterator[Rejection]:
    for resource, needed in ({PODS: 1} | dict(shape.requests.items())).items():
        available = shape.compiler.lanes.amount(host.free, resource)
        if needed and needed > available:
            yield Rejection(Cause.RESOURCE, resource, needed=needed, available=available)
