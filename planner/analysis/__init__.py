"""Answers built on the autoscaler model: verdicts, fixes, what-ifs, review and cost."""
