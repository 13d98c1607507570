#pragma once

#include <cstdint>
#include <vector>

#include "density/gaussian/em/pass.hpp"

namespace patrec::mixture {

/// Rows in memory, with the component in which each is to start, or -1.
class LabelledRows final : public RowsInMemory {
 public:
  LabelledRows(const DataView& x, Span<const std::int32_t> labels, const FitContext& context);

  Index count() const { return count_; }
  std::optional<Moments> initial_moments(Scatter form) const override;

 private:
  DataView labelled_;
  std::vector<std::int32_t> labels_;
  Index count_ = 0;
};

}  // namespace patrec::mixture
