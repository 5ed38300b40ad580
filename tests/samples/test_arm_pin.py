import pytest

import caplan
from tests.samples import SAMPLES

FOLDER = SAMPLES / "arm-pin"
# 730 hours of an m7g.xlarge in us-east-1.
MONTHLY = 730 * 0.1632


def review(manifest, cluster):
    (reviewed,) = caplan.review(FOLDER / manifest, [caplan.load(FOLDER / cluster)]).clusters
    return reviewed


def test_the_pin_buys_a_node_where_no_arm64_runs():
    cluster = review("pinned.yaml", "x86.json")
    (pin,) = cluster.constraints
    assert cluster.delta.added == {"arm64": 1}
    assert (pin.effect, pin.nodes) == ("costs", 1)
    assert pin.monthly == cluster.delta.cost.monthly == pytest.approx(MONTHLY, abs=0.01)
    assert pin.location.file == str(FOLDER / "pinned.yaml")
    assert (FOLDER / "pinned.yaml").read_text().splitlines()[
        pin.location.line - 1
    ].strip() == "kubernetes.io/arch: arm64"
    assert "dns-controller/templates/deployment.yaml" in str(pin.location)


def test_the_pin_is_free_where_arm64_has_room():
    cluster = review("pinned.yaml", "mixed.json")
    assert [each.effect for each in cluster.constraints] == ["free"]
    assert cluster.delta.nodes == 0


def test_without_the_pin_nothing_is_bought():
    assert review("unpinned.yaml", "x86.json").delta.nodes == 0


def test_removing_the_pin_releases_the_node():
    delta = review("unpinned.yaml", "x86-after.json").delta
    (bought,) = (node.name for node in caplan.load(FOLDER / "x86-after.json").nodes if node.group == "arm64")
    assert delta.released_nodes == [bought]
    assert delta.cost.monthly == pytest.approx(-MONTHLY, abs=0.01)
    assert review("pinned.yaml", "x86-after.json").delta.released_nodes == []
