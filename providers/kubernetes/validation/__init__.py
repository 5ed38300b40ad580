"""What the API server would refuse in the scheduling fields of a manifest, beyond their types."""
