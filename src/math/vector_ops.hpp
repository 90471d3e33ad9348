#pragma once

// The operations on a back end's vectors. Most are written for one place, and the back end runs
// them on all. One that returns a number is summed over each part. One that `loops` has much to do
// at each place.

#include <type_traits>
#include <variant>

#include "math/matrix_ops.hpp"
#include "math/order_ops.hpp"
#include "math/weight_ops.hpp"

namespace descend::ops {

/// A back end has its own code for it.
struct Copy {
  enum Way { on_device, from_host, to_host };
  double* to;
  const double* from;
  Way way;
};

template <class Op>
concept AtEachPlace = std::is_invocable_v<Op, Place>;
template <class Op>
concept Summed = AtEachPlace<Op> && !std::is_void_v<std::invoke_result_t<Op, Place>>;

using Any =
    std::variant<Fill, Combine, Scale, Multiply, Invert, Total, Dot, Norms, Gather, Scatter,
                 CentreColumns, AddL2, AddL1, AbsoluteChange, Priority, AlignStep, StopAtZero,
                 SubtractByPart, NegateAndDivide, InvertDiagonal, SolveDiagonal, SubtractFromLast,
                 Put, MultiplyRepeated, AddL2ByPart, CopyMarkedParts, GatherParts, PutParts,
                 FillUpperTriangle, MultiplyByMatrix, ScaleSymmetric, BalanceBlocks, ToCovariance,
                 ScaleParts, SpreadOfParts, AddOuterProducts, FactorCholesky, SolveCholesky,
                 SplitScored, PickScored, SumOfScored, RoundToUnit, LastUpTo, SumOverTies,
                 LossOfConstant, SortOrder, RunningTotals, Copy>;

/// What an operation adds to its part's sum.
template <AtEachPlace Op>
DESCEND_HOST_DEVICE double run(const Op& op, Place place) {
  if constexpr (Summed<Op>) {
    return op(place);
  } else {
    op(place);
    return 0;
  }
}

}  // namespace descend::ops
