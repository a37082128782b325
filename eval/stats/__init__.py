"""Intervals, ratings, Nash averages and the sequential test."""
