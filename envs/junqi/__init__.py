"""Junqi's engine. Users reach it through `junqi_v0`."""
