"""Node groups from the documents of the AWS CLI, gcloud, eksctl and Terraform."""

from collections.abc import Sequence
from typing import Any

from providers.document import Document
from providers.grouping.group_set import GroupSet
from providers.grouping.inventory import Inventory, is_cloud_document
from providers.grouping.merging import with_groups

__all__ = ["GroupSet", "is_group_document", "read_groups", "with_groups"]


def is_group_document(data: Any) -> bool:
    return is_cloud_document(data)


def read_groups(documents: Sequence[Document]) -> GroupSet:
    """Their order changes nothing, and an object that is given twice counts once."""
    if not documents:
        return GroupSet()
    # A command that reads a snapshot needs none of the parsers.
    from providers.aws.groups import read_aws
    from providers.aws.launch import Launches
    from providers.gce.groups import Templates, read_gce

    inventory = Inventory()
    for document in documents:
        inventory.add(document)
    launches, templates = Launches(inventory), Templates(inventory)
    found = read_aws(inventory, launches) + read_gce(inventory, templates)
    return found + GroupSet(gaps=tuple(inventory.gaps))
