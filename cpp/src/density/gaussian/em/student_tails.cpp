#include "density/gaussian/em/student_tails.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/mixture.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/variates.hpp"

namespace patrec::mixture {

Index MeasuredTile::scratch_size(const GaussianBank& bank) {
  return (bank.dims() + bank.count() + 1) * kTileRows + round_up(bank.count(), 8) + bank.scratch_size();
}

MeasuredTile::MeasuredTile(const Components& components, const DataView& rows, double* scratch,
                           double* pass_scratch)
    : bank_(components.bank),
      rows_(rows.rows()),
      tile_(scratch),
      exponents_(tile_ + bank_.dims() * kTileRows),
      observed_(exponents_ + bank_.count() * kTileRows),
      no_offsets_(observed_ + kTileRows),
      bank_scratch_(no_offsets_ + round_up(bank_.count(), 8)) {
  std::fill_n(observed_, kTileRows, static_cast<double>(components.used_dims()));
  std::fill_n(no_offsets_, bank_.count(), 0.0);
  if (!pack_tile(rows, nullptr, tile_, Missing::allow)) return;
  const GappedTile& gaps = gaps_.emplace(bank_, tile_, rows_, bank_scratch_, pass_scratch);
  for (Index r = 0; r < rows_; ++r) {
    observed_[r] -= static_cast<double>(gaps.gaps(r));
    for (const Index j : components.gaussians.ignored)
      observed_[r] += std::isnan(tile_[j * kTileRows + r]) ? 1 : 0;
  }
}

void MeasuredTile::for_each(FunctionRef<void(Index, const Distances&)> use) const {
  if (gaps_) {
    return gaps_->for_each_exponent([&](Index k, const double* exponents, const double* volumes) {
      use(k, {rows_, exponents, volumes, observed_});
    });
  }
  bank_.log_densities(tile_, rows_, no_offsets_, exponents_, kTileRows, bank_scratch_);
  for (Index k = 0; k < bank_.count(); ++k) use(k, {rows_, exponents_ + k * kTileRows, nullptr, observed_});
}

StudentTails::StudentTails(const Components& components, Index k, double freedom)
    : freedom_(freedom), offsets_(components.used_dims() + 1) {
  for (Index observed = 0; observed < length(offsets_); ++observed) {
    const auto seen = static_cast<double>(observed);
    const auto unseen = static_cast<double>(components.used_dims() - observed);
    offsets_[observed] =
        log_gamma_ratio(freedom / 2, seen / 2) -
        (seen * std::log(freedom * kPi) + unseen * kLogTwoPi + components.bank.log_determinant(k)) / 2;
  }
}

void StudentTails::score(const Distances& distances, double* out) const {
  std::copy_n(distances.exponents, round_up(distances.rows, kernels::kPadding), out);
  kernels::mixture().student(out, distances.rows, 1 / freedom_, -1, 0);
  for (Index r = 0; r < distances.rows; ++r) {
    const double observed = distances.observed[r];
    out[r] = offsets_[static_cast<Index>(observed)] - (freedom_ + observed) / 2 * out[r];
    if (distances.volumes != nullptr) out[r] = observed > 0 ? out[r] + distances.volumes[r] : 0;
  }
}

}  // namespace patrec::mixture
