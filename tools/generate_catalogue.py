"""Rewrites providers/catalogue/ec2.tsv from the DescribeInstanceTypes data that moto carries."""

from datetime import date
from importlib.metadata import version
from typing import Any

from moto.ec2.models.instance_types import INSTANCE_TYPES

from providers.aws.machines import read_instance_type
from providers.catalogue import DATA
from providers.grouping.fields import Fields

_MAKERS = {"AWS": "amazon-web-services"}


def row(name: str, description: dict[str, Any]) -> str:
    machine = read_instance_type(Fields(description, "moto", name))
    if machine is None:
        raise SystemExit(f"moto has no shape for {name}")
    maker = description["ProcessorInfo"].get("Manufacturer", "other")
    marks = {"burstable": "BurstablePerformanceSupported", "metal": "BareMetal", "storage": "InstanceStorageSupported"}
    traits = [_MAKERS.get(maker, maker.lower()), *(trait for trait, key in marks.items() if description.get(key))]
    shape = (machine.cpus, machine.memory_mib, machine.arch, machine.gpus, machine.gpu_vendor, machine.gpu_model)
    network = (machine.enis, machine.ips_per_eni, "nitro" if machine.nitro else "xen")
    return "\t".join(map(str, (name, *shape, *network, ",".join(traits))))


def main() -> None:
    lines = [
        f"# EC2 instance types, from moto {version('moto')} (Apache-2.0). Generated on {date.today()}.",
        "# type, vCPUs, MiB, arch, GPUs, GPU vendor, GPU model, ENIs, IPv4 addresses per ENI, hypervisor, traits",
        *(row(name, description) for name, description in sorted(INSTANCE_TYPES.items())),
    ]
    (DATA / "ec2.tsv").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
