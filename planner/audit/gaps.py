"""What the rules that compare the advertised face with the booted one have in common."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from planner.analysis.booted import Booted
from planner.audit.fixes import Kind, tag_key
from planner.audit.pools import Pool
from planner.audit.rule import Outcome, Unchecked
from planner.audit.scene import Scene
from planner.audit.slips import slips
from planner.autoscaler.faces.aws_tags import RESOURCE_TAG
from planner.scheduling.hosts import Template


@dataclass(frozen=True)
class Faces:
    scene: Scene
    pool: Pool
    advertised: Template
    booted: Booted

    def left_to_malformed(self, kind: Kind) -> set[str]:
        """Names whose cause is a malformed tag, which has its own finding."""
        reported = slips(self.pool) if "tag-malformed" in self.scene.rules else ()
        # As it was meant, and as CA took it.
        prefix = tag_key(kind, "")
        return {name for slip in reported if slip.kind == kind for name in (slip.name, slip.key.removeprefix(prefix))}

    def is_stated(self, resource: str) -> bool:
        """Whether someone wrote this amount down, where CA would otherwise take the machine's."""
        facts = self.pool.facts
        if facts.kube_env:
            return resource in facts.kube_env.extended_resources
        return RESOURCE_TAG + resource in facts.tags | (facts.managed.tags if facts.managed else {})

    @property
    def medium(self) -> str:
        return "kube-env" if self.pool.facts.provider == "gce" else "tags"


def comparing(compare: Callable[[Faces], Iterable[Outcome]]) -> Callable[[Scene], Iterator[Outcome]]:
    """A check that runs on each group of which both faces are known."""

    def check(scene: Scene) -> Iterator[Outcome]:
        for pool in scene.pools:
            if pool.advertised and pool.booted and not pool.unread_template:
                yield from compare(Faces(scene, pool, pool.advertised, pool.booted))
            else:
                yield Unchecked(pool.unread_template or pool.unread_machine, pool.name)

    return check
