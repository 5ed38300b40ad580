"""What every source of node groups shares, and the merging of groups into a snapshot."""
