"""The Cluster Autoscaler: templates, estimator, expanders, limits and the loop."""
