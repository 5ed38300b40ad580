"""Kubernetes objects, from dumps, manifests and the API server."""
