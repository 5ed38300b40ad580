"""Pure, deterministic planning: no files, network, clock or printing."""
