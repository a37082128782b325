"""How game code is compiled: decorators, the cache, records, bit sets and the loops over states."""
