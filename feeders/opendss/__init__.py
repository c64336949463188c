"""The OpenDSS reader."""
