"""A what-if planner for the Kubernetes Cluster Autoscaler."""
