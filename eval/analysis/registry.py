"""Each game's own measures. They are given the referee's events, and a row for each seat."""

from hiddenranks.eval.analysis import junqi, republic

MEASURES = {"republic": republic.measures, "junqi": junqi.measures}
