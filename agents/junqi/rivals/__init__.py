"""The scripts that Junqi's populations are made of."""
