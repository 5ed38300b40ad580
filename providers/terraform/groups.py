"""The node groups of one plan or state."""

from planner.model.groups import Machine
from providers.aws.launch import Launches
from providers.document import Document
from providers.gce.groups import Templates
from providers.grouping.group_set import GroupSet
from providers.terraform.aws import read_aws_resources
from providers.terraform.configuration import Configuration
from providers.terraform.google import read_google_resources
from providers.terraform.resources import read_resources


def read_terraform(
    document: Document, launches: Launches, templates: Templates, machines: dict[str, Machine]
) -> GroupSet:
    """Templates that Terraform does not manage are looked up among the cloud's documents."""
    resources = read_resources(document)
    configuration = Configuration(document, resources)
    aws = read_aws_resources(resources, configuration, launches)
    return aws + read_google_resources(resources, configuration, templates, machines)
