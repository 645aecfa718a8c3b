"""One module for each relation."""

from __future__ import annotations

from reviewbot.protocol import comparisons
from reviewbot.worker.inputs.exploration import Exploration
from reviewbot.worker.oracle.judge import Rule
from reviewbot.worker.oracle.rules.compiled import CompiledRule
from reviewbot.worker.oracle.rules.contiguous_result import ContiguousResultRule
from reviewbot.worker.oracle.rules.empty_batch import EmptyBatchRule
from reviewbot.worker.oracle.rules.in_bounds import InBoundsRule
from reviewbot.worker.oracle.rules.independent_samples import IndependentSamplesRule
from reviewbot.worker.oracle.rules.kept_dtype import KeptDtypeRule
from reviewbot.worker.oracle.rules.kept_state import KeptStateRule
from reviewbot.worker.oracle.rules.low_precision import LowPrecisionRule
from reviewbot.worker.oracle.rules.no_accident import NoAccidentRule
from reviewbot.worker.oracle.rules.result_type import ResultTypeRule
from reviewbot.worker.oracle.rules.right_gradient import FiniteGradientRule, TrueGradientRule
from reviewbot.worker.oracle.rules.round_trip import RoundTripRule
from reviewbot.worker.oracle.rules.same_as_reference import SameAsReferenceRule
from reviewbot.worker.oracle.rules.same_behaviour import SameBehaviourRule
from reviewbot.worker.oracle.rules.same_result import SameResultRule
from reviewbot.worker.oracle.rules.some_difference import SomeDifferenceRule
from reviewbot.worker.oracle.rules.untouched_inputs import UntouchedInputsRule
from reviewbot.worker.oracle.rules.valid_op import ValidOpRule
from reviewbot.worker.oracle.rules.whole_move import MovedAfterUseRule, WholeMoveRule
from reviewbot.worker.oracle.rules.whole_numbers import WholeNumbersRule
from reviewbot.worker.oracle.rules.written_result import WrittenResultRule


def rule_for(relation: comparisons.Relation, exploration: Exploration) -> Rule:
    match relation:
        case comparisons.SameResult():
            return SameResultRule()
        case comparisons.SameBehaviour():
            return SameBehaviourRule(relation, exploration)
        case comparisons.UntouchedInputs():
            return UntouchedInputsRule()
        case comparisons.SomeDifference(_, flag):
            return SomeDifferenceRule(flag)
        case comparisons.NoAccident():
            return NoAccidentRule()
        case comparisons.KeptDtype():
            return KeptDtypeRule()
        case comparisons.LowPrecision(only_layers):
            return LowPrecisionRule(only_layers)
        case comparisons.WholeNumbers():
            return WholeNumbersRule()
        case comparisons.EmptyBatch():
            return EmptyBatchRule()
        case comparisons.WrittenResult():
            return WrittenResultRule()
        case comparisons.KeptState(trip, through):
            return KeptStateRule(trip, through)
        case comparisons.ResultType(stated):
            return ResultTypeRule(stated)
        case comparisons.WholeMove(attributes):
            return WholeMoveRule(attributes)
        case comparisons.MovedAfterUse():
            return MovedAfterUseRule()
        case comparisons.ContiguousResult():
            return ContiguousResultRule()
        case comparisons.SameAsReference():
            return SameAsReferenceRule()
        case comparisons.InBounds(is_backward):
            return InBoundsRule(is_backward=is_backward)
        case comparisons.ValidOp():
            return ValidOpRule()
        case comparisons.FiniteGradient():
            return FiniteGradientRule()
        case comparisons.TrueGradient():
            return TrueGradientRule()
        case comparisons.IndependentSamples():
            return IndependentSamplesRule()
        case comparisons.LeadsBack(inverse):
            return RoundTripRule(inverse)
        case comparisons.SameWhenCompiled(compiler):
            return CompiledRule(compiler, exploration)
