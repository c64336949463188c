"""The pandapower reader."""
