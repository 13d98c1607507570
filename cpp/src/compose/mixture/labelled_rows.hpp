#pragma once

#include <cstdint>
#include <vector>

#include "density/gaussian/em/pass.hpp"

namespace patrec::mixture {

/// Of the rows whose labels are from 0 and below `count`, with a first guess at any gaps.
Moments labelled_moments(const DataView& x, Span<const std::int32_t> labels, Index count, Scatter form,
                         const FitContext& context);

/// Rows in memory, with the component in which each is to start, or -1.
class LabelledRows final : public RowsInMemory {
 public:
  LabelledRows(const DataView& x, Span<const std::int32_t> labels, const FitContext& context);

  Index count() const { return count_; }
  std::optional<Moments> initial_moments(Scatter form) const override;

 private:
  DataView given_;
  std::vector<std::int32_t> labels_;
  Index count_ = 0;
};

}  // namespace patrec::mixture
