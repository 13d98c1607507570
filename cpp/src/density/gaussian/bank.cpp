#include "density/gaussian/bank.hpp"

#include <algorithm>
#include <cmath>

#include "density/gaussian/gapped_tile.hpp"
#include "density/gaussian/operations.hpp"
#include "density/gaussian/rounded_bank.hpp"
#include "kernels/gaussian.hpp"
#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "linalg/views.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

using kernels::kPanelHeight;

// Calls `visit(i, j, position)` for each entry of a lower triangular matrix that is laid out in
// panels, and returns the layout's size.
template <class Visit>
Index visit_panels(Index dims, const Visit& visit) {
  Index start = 0;
  for (Index first = 0, end = (dims - 1) % kPanelHeight + 1; first < dims; first = end, end += kPanelHeight) {
    for (Index i = first; i < end; ++i) {
      linalg::check_interrupt_at(i);
      for (Index j = 0; j <= i; ++j) visit(i, j, start + j * kPanelHeight + i - first);
    }
    start += end * kPanelHeight;
  }
  return start;
}

void for_each_covariance(const GaussianParameters& parameters, FunctionRef<void(Index k)> body) {
  const Index count = parameters.n_covariances();
  const auto dims = static_cast<double>(parameters.dims());
  const double cost = parameters.has_matrices() ? dims * dims * (dims + 20) : 20 * dims;
  parallel_for(count, cost * static_cast<double>(count), [&](Index k, int /*worker*/) { body(k); });
}

[[noreturn]] void reject_covariance(const GaussianParameters& parameters, Index k) {
  const bool is_only = parameters.n_covariances() == 1;
  fail(is_only ? "the covariance" : concat("covariance ", k), " must be positive definite: every variance ",
       "above zero, and no column a linear function of the others");
}

void record(std::vector<Index>& list, const std::vector<std::uint8_t>& flags) {
  for (Index k = 0; k < length(flags); ++k) {
    const auto place = std::lower_bound(list.begin(), list.end(), k);
    if (flags[k] != 0 && (place == list.end() || *place != k)) list.insert(place, k);
  }
}

}  // namespace

GaussianBank::GaussianBank(const GaussianParameters& parameters) {
  allocate(parameters);
  for_each_covariance(parameters, [&](Index k) {
    if (parameters.has_matrices()) {
      const auto factor = whitening_factor(parameters.covariance(k), dims(), parameters.ignored);
      if (!factor) reject_covariance(parameters, k);
      set_factor(k, *factor);
    } else {
      set_variances(k, parameters.variances(k), parameters.ignored);
      if (!std::isfinite(log_determinants_[k])) reject_covariance(parameters, k);
    }
  });
  finish(parameters);
}

GaussianBank GaussianBank::regularised(GaussianParameters& parameters, const FitContext& context,
                                       Repairs& repairs, const Repairs& earlier) {
  const Index dims = parameters.dims();
  require(length(context.variance) == dims, "the context of a fit must describe each of its ", dims,
          " columns");
  GaussianBank bank;
  bank.allocate(parameters);
  std::vector<std::uint8_t> floored(parameters.count());
  std::vector<std::uint8_t> singular(parameters.count());
  const auto keeps_up = [](const std::vector<Index>& repaired, Index k) {
    return std::binary_search(repaired.begin(), repaired.end(), k);
  };
  for_each_covariance(parameters, [&](Index k) {
    const bool was_floored = keeps_up(earlier.floored, k);
    double* covariance = parameters.covariances.row(k);
    floored[k] = parameters.type == CovarianceType::spherical
                     ? floor_spherical_variance(*covariance, context, was_floored)
                     : floor_variances(covariance, parameters.has_matrices() ? dims + 1 : 1, context,
                                       parameters.ignored, was_floored);
    if (parameters.has_matrices()) {
      bool was_singular = keeps_up(earlier.singular, k);
      bank.set_factor(k, factor_with_ridge(covariance, context, parameters.ignored, was_singular));
      singular[k] = was_singular;
    } else {
      bank.set_variances(k, parameters.variances(k), parameters.ignored);
      if (!std::isfinite(bank.log_determinants_[k])) reject_covariance(parameters, k);
    }
  });
  bank.finish(parameters);
  record(repairs.floored, floored);
  record(repairs.singular, singular);
  return bank;
}

void GaussianBank::allocate(const GaussianParameters& parameters) {
  type_ = parameters.type;
  means_ = parameters.means;
  const Index size = parameters.has_matrices() ? visit_panels(dims(), [](Index, Index, Index) {}) : dims();
  factors_ = linalg::zeros({parameters.n_covariances(), size});
  log_determinants_.resize(count());
}

void GaussianBank::set_variances(Index k, const Vector& variances, const std::vector<Index>& ignored) {
  auto next_ignored = ignored.begin();
  for (Index j = 0; j < dims(); ++j) {
    if (next_ignored != ignored.end() && *next_ignored == j) {
      ++next_ignored;
      continue;
    }
    factors_(k, j) = 1 / std::sqrt(variances[j]);
    log_determinants_[k] += std::log(variances[j]);
  }
}

void GaussianBank::set_factor(Index k, const WhiteningFactor& factor) {
  double* panels = factors_.row(k);
  visit_panels(dims(), [&](Index i, Index j, Index at) { panels[at] = factor.inverse_root(i, j); });
  log_determinants_[k] = factor.log_determinant;
}

void GaussianBank::finish(const GaussianParameters& parameters) {
  if (type_ == CovarianceType::tied) {
    std::fill(log_determinants_.begin() + 1, log_determinants_.end(), log_determinants_[0]);
    centre_.assign(means_.row(0), means_.row(0) + dims());
    whitened_means_ = whiten(centred(means_, centre_.data()));
  }
  offsets_.resize(count());
  used_dims_ = dims() - length(parameters.ignored);
  for (Index k = 0; k < count(); ++k) offsets_[k] = log_normaliser(k);
  gap_tables_ = std::make_shared<Lazy<GapTables>>();
  if (dims() < kLeastRoundedColumns) return;
  rounded_ = std::make_shared<Lazy<RoundedBank>>();
  variances_ = Matrix(factors_.rows(), dims());
  for (Index k = 0; k < factors_.rows(); ++k)
    std::copy_n(parameters.variances(k).data(), dims(), variances_.row(k));
}

GaussianBank GaussianBank::first() const {
  const auto top_row = [](const Matrix& all) {
    return all.empty() ? all : linalg::copy_of(all.data(), {1, all.cols()});
  };
  GaussianBank bank;
  bank.type_ = has_matrices() ? CovarianceType::full : type_;
  bank.means_ = top_row(means_);
  bank.factors_ = top_row(factors_);
  bank.variances_ = top_row(variances_);
  bank.log_determinants_ = {log_determinants_[0]};
  bank.offsets_ = {offsets_[0]};
  bank.used_dims_ = used_dims_;
  bank.gap_tables_ = std::make_shared<Lazy<GapTables>>();
  bank.rounded_ = std::make_shared<Lazy<RoundedBank>>();
  return bank;
}

Matrix GaussianBank::factor_matrix(Index k) const {
  Matrix root = linalg::zeros({dims(), dims()});
  visit_panels(dims(), [&](Index i, Index j, Index at) { root(i, j) = factors_(k, at); });
  return root;
}

Vector GaussianBank::precision_diagonal(Index k) const {
  Vector squares(dims());
  const auto add = [&](Index /*i*/, Index j, Index at) { squares[j] += factors_(k, at) * factors_(k, at); };
  if (has_matrices()) visit_panels(dims(), add);
  for (Index j = 0; !has_matrices() && j < dims(); ++j) add(j, j, j);
  return squares;
}

double GaussianBank::log_normaliser(Index k) const {
  return -0.5 * (static_cast<double>(used_dims_) * kLogTwoPi + log_determinants_[k]);
}

const GaussianBank::GapTables& GaussianBank::gap_tables() const {
  return gap_tables_->get_in_turn([&] { return make_gap_tables(); });
}

GaussianBank::GapTables GaussianBank::make_gap_tables() const {
  GapTables tables;
  if (has_matrices()) {
    const Index stride = kernels::gap_stride(dims());
    tables.precisions = linalg::zeros({factors_.rows(), (dims() + 1) * stride});
    for (Index k = 0; k < factors_.rows(); ++k) set_precision(k, tables.precisions.row(k));
    tables.padded_means = Matrix(count(), stride);
    for (Index k = 0; k < count(); ++k) std::copy_n(means_.row(k), dims(), tables.padded_means.row(k));
  } else {
    tables.column_volumes = factors_;
    for (double& value : tables.column_volumes) value = value > 0 ? kLogTwoPi / 2 - std::log(value) : 0;
  }
  return tables;
}

void GaussianBank::set_precision(Index k, double* precision) const {
  const Matrix root = factor_matrix(k);
  const Matrix product = linalg::multiply(root, root, linalg::Transpose::first);
  for (Index i = 0; i < dims(); ++i) {
    std::copy_n(product.row(i), dims(), precision + i * kernels::gap_stride(dims()));
  }
}

Index GaussianBank::scratch_size() const {
  return whitening_scratch_size() + GappedTile::scratch_size(*this);
}

Index GaussianBank::whitening_scratch_size() const {
  return round_up(dims() * (kernels::kStripRows + (type_ == CovarianceType::tied ? kTileRows : 0)), 8);
}

double GaussianBank::row_cost() const {
  const Index matrices = type_ == CovarianceType::full ? count() : type_ == CovarianceType::tied ? 1 : 0;
  return static_cast<double>(dims() * (matrices * dims() + 4 * count()));
}

void GaussianBank::log_densities(const double* tile, Index rows, double* out, Index stride,
                                 double* scratch) const {
  log_densities(tile, rows, offsets_.data(), out, stride, scratch);
}

void GaussianBank::log_densities(const double* tile, Index rows, const double* offsets, double* out,
                                 Index stride, double* scratch) const {
  const auto& kernel = kernels::gaussian();
  if (type_ == CovarianceType::full) {
    for (Index k = 0; k < count(); ++k) {
      linalg::check_interrupt_before(dims() * dims());
      kernel.full_log_density(tile, rows, dims(), &means_(k, 0), &factors_(k, 0), offsets[k],
                              out + k * stride, scratch);
    }
  } else if (type_ == CovarianceType::tied) {
    // The whitened tile is read in wider strips than it is written in, unless it is whole.
    const Index written = rows > 8 ? kTileRows : rows;
    kernels::whitening().whiten(tile, written, dims(), centre_.data(), factors_.data(), scratch,
                                scratch + dims() * kTileRows);
    kernel.diagonal_log_densities(scratch, rows, dims(), count(), whitened_means_.data(), nullptr, offsets,
                                  out, stride);
  } else {
    kernel.diagonal_log_densities(tile, rows, dims(), count(), means_.data(), factors_.data(), offsets, out,
                                  stride);
  }
}

Matrix GaussianBank::apply_factor(Matrix rows, bool transposed) const {
  if (has_matrices())
    return linalg::multiply(rows, factor_matrix(0),
                            transposed ? linalg::Transpose::none : linalg::Transpose::second);
  linalg::as_array(rows).rowwise() *= linalg::as_array(factors_).row(0);
  return rows;
}

Matrix GaussianBank::whiten(const Matrix& rows) const { return apply_factor(rows, false); }
Matrix GaussianBank::whiten_transposed(const Matrix& rows) const { return apply_factor(rows, true); }

}  // namespace patrec
