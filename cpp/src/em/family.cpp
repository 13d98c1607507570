#include "em/family.hpp"

#include <numeric>
#include <string_view>

#include "em/criteria.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec::em {
namespace {

Index repairs_of(const Density& density) {
  return std::count_if(density.notes().begin(), density.notes().end(),
                       [](const Note& note) { return note.kind == Note::Kind::adjusted; });
}

class WeightedFits final : public Family {
 public:
  /// The first M step is the `heir`'s, if there is one, or else fits copies of `first`, if there is one.
  WeightedFits(DataView x, const FitContext& context, Densities members,
               std::shared_ptr<const Density> first = nullptr, std::shared_ptr<const Family> heir = nullptr)
      : x_(std::move(x)),
        context_(&context),
        members_(std::move(members)),
        first_(std::move(first)),
        heir_(std::move(heir)) {}

  void score(Table& log_densities) const override { score_under(members_, x_, log_densities); }

  std::shared_ptr<const Family> refitted(const Table& weights) const override {
    constexpr Index kMostCellsSideBySide = 2'000'000;
    if (heir_) return heir_->refitted(weights);
    const auto next = std::make_shared<WeightedFits>(*this);
    next->totals_ = weights.totals();
    const double whole = std::accumulate(next->totals_.begin(), next->totals_.end(), 0.0);
    const Index cells = x_.rows() * x_.cols();
    bool side_by_side = cells < kMostCellsSideBySide;
    for (const auto& member : members_) side_by_side = side_by_side && member->traits().fits_on_any_thread;
    const double cost = side_by_side ? 50 * static_cast<double>(cells * length(members_)) : 0;
    parallel_for(length(members_), cost, [&](Index k, int) {
      next->members_[k] =
          fitted(members_[k], next->totals_[k] > kNoShare * whole ? rows_of(weights, k) : DataView());
    });
    return next;
  }

  Densities members() const override { return members_; }
  std::optional<Index> n_parameters() const override { return free_parameters_of(members_); }

  // A member has failed if it holds one row, or needed repairs that another did without.
  Merit merit(double log_likelihood) const override {
    Index fewest = repairs_of(*members_[0]);
    for (const auto& member : members_) fewest = std::min(fewest, repairs_of(*member));
    const double unit = rows_per_weight(x_.rows(), x_.total_weight());
    Merit merit{0, log_likelihood};
    for (Index k = 0; members_.size() > 1 && k < length(totals_); ++k)
      merit.failures += totals_[k] * unit < 1.5 || repairs_of(*members_[k]) > fewest ? 1 : 0;
    return merit;
  }

 private:
  DataView rows_of(const Table& table, Index member) const {
    std::vector<Index> rows;
    Vector weights;
    for (Index row = 0; row < x_.rows(); ++row) {
      if (!(table(member, row) > kNoShare * x_.weight(row))) continue;
      rows.push_back(row);
      weights.push_back(table(member, row));
    }
    return x_.select_rows(std::move(rows), std::move(weights));
  }

  std::shared_ptr<const Density> fitted(const std::shared_ptr<const Density>& member,
                                        const DataView& rows) const {
    if (rows.rows() == 0 && member->is_fitted()) return member;
    const QuietProgress quiet;
    std::unique_ptr<Density> density = (first_ && totals_.empty() ? first_ : member)->clone();
    try {
      density->fit(rows.rows() == 0 ? x_ : rows, *context_);
    } catch (const InvalidArgument&) {
      if (totals_.empty()) throw;
      return member;  // Too few rows are left to it.
    }
    return density;
  }

  DataView x_;
  const FitContext* context_;
  Densities members_;
  std::shared_ptr<const Density> first_;
  std::shared_ptr<const Family> heir_;
  Vector totals_;  ///< empty before the first M step
};

}  // namespace

std::vector<Note> Family::notes(const std::string& noun) const {
  std::vector<Note> all;
  Index number = 0;
  for (const auto& member : members()) {
    for (const Note& note : member->notes())
      all.push_back({note.kind, concat(noun, " ", number, ": ", note.text)});
    ++number;
  }
  return all;
}

std::shared_ptr<const Family> family_of(const std::shared_ptr<const Density>& density, const DataView& x,
                                        const FitContext& context, Index count, Densities given) {
  std::shared_ptr<const Family> own = density->family(x, context, count);
  if (given.empty()) return own ? own : std::make_shared<WeightedFits>(x, context, Densities(count, density));
  for (const auto& member : given) {
    if (std::string_view(member->kind()) != density->kind())
      return std::make_shared<WeightedFits>(x, context, given);
  }
  return std::make_shared<WeightedFits>(x, context, std::move(given), density, std::move(own));
}

std::optional<Index> free_parameters_of(const Densities& densities) {
  Index total = 0;
  for (const auto& density : densities) {
    const std::optional<Index> own = density ? density->free_parameters() : 0;
    if (!own) return std::nullopt;
    total += *own;
  }
  return total;
}

}  // namespace patrec::em
