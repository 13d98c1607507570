#include "neighbors/filter/shortlist.hpp"

#include <cmath>
#include <utility>

#include "runtime/constants.hpp"

namespace patrec {

using kernels::kFilterMargin;

void Shortlist::start(Gatherer& answer, const kernels::CodeTerms& query, double scale) {
  answer_ = &answer;
  has_bounds_ = answer.goal().radii.empty();
  if (has_bounds_) bounds_.start_like(answer);
  query_ = query;
  scale_ = scale;
  key_per_square_ = (1 + kFilterMargin) / scale / scale;
  limit_ = reach_ = kInfinity;
  entries_.reserve(128);
}

double Shortlist::reach() {
  const double limit = has_bounds_ ? std::min(answer_->limit.key, bounds_.limit.key) : answer_->limit.key;
  if (limit < limit_) {
    limit_ = limit;
    reach_ = std::sqrt(limit) * scale_ * (1 + kFilterMargin);
  }
  return reach_;
}

bool Shortlist::is_beyond(const Entry& entry) const {
  const double farthest = reach_ + query_.radius + entry.radius;
  return entry.squared > farthest * farthest;
}

void Shortlist::take(const kernels::CodedRows& rows, const kernels::FilterBlock& block,
                     Span<const std::uint16_t> listed, Measurer& measurer) {
  const bool skips_equal_rows = answer_->goal().kind == Goal::Kind::leave_out;
  const Index before = length(entries_);
  entries_.resize(before + listed.size());
  Entry* entry = &entries_[before];
  const double nearest = has_bounds_ ? reach_ * reach_ : -kInfinity;
  double keys[kernels::kRunPoints] = {};
  std::int32_t numbers[kernels::kRunPoints];
  Index waiting = 0;
  for (const Index r : listed) {
    const Index row = block.first + r;
    const auto number = static_cast<std::int32_t>(measurer.first_row() + row);
    if (answer_->is_removed(number)) continue;
    const double norms = static_cast<double>(query_.norm) + rows.norms[row];
    const double squared = norms - 2.0 * query_.step * rows.steps[row] * block.products[r];
    const double least = squared - kFilterMargin * norms;
    const double radii = static_cast<double>(query_.radius) + rows.radii[row];
    *entry++ = {static_cast<float>(least), rows.radii[row], static_cast<std::int32_t>(row)};
    if (skips_equal_rows && least <= radii * radii) continue;
    const double farthest = std::sqrt(squared + kFilterMargin * norms) + radii;
    keys[waiting] = farthest * farthest * key_per_square_;
    numbers[waiting] = number;
    waiting += farthest * farthest < nearest ? 1 : 0;
    if (waiting == kernels::kRunPoints)
      kernels::neighbors().offer_run(keys, numbers, std::exchange(waiting, 0), bounds_);
  }
  if (waiting > 0) kernels::neighbors().offer_run(keys, numbers, waiting, bounds_);
  entries_.resize(entry - entries_.data());
  const Index room = 256 + 8 * answer_->goal().k;
  if (length(entries_) < room) return;
  drop_beyond_reach();
  if (2 * length(entries_) > room) measure(measurer);
}

void Shortlist::drop_beyond_reach() {
  reach();
  Index kept = 0;
  for (const Entry entry : entries_) {
    entries_[kept] = entry;
    kept += is_beyond(entry) ? 0 : 1;
  }
  entries_.resize(kept);
}

void Shortlist::finish(Measurer& measurer) {
  if (has_bounds_) bounds_.finish();
  drop_beyond_reach();
  measure(measurer);
}

void Shortlist::measure(Measurer& measurer) {
  // The likeliest go first, since their exact distances leave the others half the margin.
  const Index k = answer_->goal().k;
  Index batch = Measurer::kMostRows;
  if (0 < k && k + 2 < length(entries_)) {
    std::nth_element(entries_.begin(), entries_.begin() + k, entries_.end(),
                     [](const Entry& a, const Entry& b) { return a.squared < b.squared; });
    batch = (k - 1) % Measurer::kMostRows + 1;
  }
  for (auto entry = entries_.begin(); entry != entries_.end(); batch = Measurer::kMostRows) {
    std::int32_t rows[Measurer::kMostRows];
    Index count = 0;
    for (reach(); entry != entries_.end() && count < batch; ++entry) {
      rows[count] = entry->row;
      count += is_beyond(*entry) ? 0 : 1;
    }
    if (count > 0) measurer.measure({rows, count}, *answer_);
  }
  entries_.clear();
}

}  // namespace patrec
