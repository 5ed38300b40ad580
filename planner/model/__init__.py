"""The facts that caplan plans from. The records here are also the snapshot file format."""
