"""Recorded faults: from a COMTRADE file to a diagnosis."""
