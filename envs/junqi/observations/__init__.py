"""Junqi's encoders, and the board analysis that the features and the scripts share."""
