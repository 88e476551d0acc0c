"""Checking a claim about a roll, deriving its mean and variance, and computing it three ways."""

from symdice.checking.checker import check
from symdice.checking.derivation import Derivation
from symdice.checking.explaining import explain
from symdice.checking.three_ways import cross_check
from symdice.checking.verdict import Verdict

__all__ = ["Derivation", "Verdict", "check", "cross_check", "explain"]
