"""Thin Airflow operators. The work itself is in `overread.pipeline`."""
