"""Asset health: transformers, event logs and machines."""
