"""Databases out: CSV, Parquet and COMTRADE."""
