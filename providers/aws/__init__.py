"""Auto Scaling groups and EKS managed node groups."""
