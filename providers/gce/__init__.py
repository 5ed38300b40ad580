"""Managed instance groups and GKE node pools."""
