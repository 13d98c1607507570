#pragma once

#include "kernels/filter.hpp"
#include "neighbors/filter/measurer.hpp"

namespace patrec {

/// The rows that the filter has not ruled out for one query. They wait to be measured, since the upper
/// bounds of later rows rule most of them out. Distances are in the scale of the codes.
class Shortlist {
 public:
  void start(Gatherer& answer, const kernels::CodeTerms& query, double scale);
  /// No row farther away can be in the answer.
  double reach();
  /// Takes some rows of a block.
  void take(const kernels::CodedRows& rows, const kernels::FilterBlock& block,
            Span<const std::uint16_t> listed, Measurer& measurer);
  /// Completes the answer.
  void finish(Measurer& measurer);

 private:
  struct Entry {
    float squared;  ///< at most that of the distance between the codes
    float radius;
    std::int32_t row;
  };

  bool is_beyond(const Entry& entry) const;
  void drop_beyond_reach();
  void measure(Measurer& measurer);

  Gatherer* answer_ = nullptr;
  /// Seeks the answer's goal among upper bounds, so its limit bounds the answer's.
  Gatherer bounds_;
  bool has_bounds_ = false;
  kernels::CodeTerms query_{};
  double scale_ = 1;
  double key_per_square_ = 1;
  double limit_ = 0;  ///< the key that `reach_` stands for
  double reach_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace patrec
