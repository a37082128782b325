"""The scripts that Republic's populations are made of."""
