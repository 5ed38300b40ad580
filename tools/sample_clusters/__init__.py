"""Makes up the sample clusters as kubectl and cloud CLI output, and has caplan read them into snapshots."""
