"""The physics: one network solution for each condition, and a small correction for each fault."""
