"""Robust aggregation of whole models, in the place of Flower's FedAvg."""

from licchavi_server.dropin.rounds import RoundReport
from licchavi_server.dropin.strategy import QRGM

__all__ = ["QRGM", "RoundReport"]
