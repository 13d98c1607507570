#include "svm/kernel_rows.hpp"

#include <cstring>
#include <tuple>

#include "kernels/points.hpp"
#include "kernels/products.hpp"
#include "kernels/svm.hpp"
#include "model/pack.hpp"
#include "runtime/parallel.hpp"

namespace patrec::svm {
namespace {

constexpr Index kPanel = kernels::kPanelRows<double>;
constexpr Index kFloatPanel = kernels::kPanelRows<float>;

const double* data_or_null(const Vector& values) { return values.empty() ? nullptr : values.data(); }

/// Whole panels of rows that stay in the first-level cache while they are transposed.
Index panel_rows_at_once(const KernelSpace& space) {
  if (space.uses_floats) return kFloatPanel;
  return std::clamp<Index>(2048 / space.cols / kPanel, 1, kTileRows / kPanel) * kPanel;
}

/// Writes centred row-major rows, and zeros up to a whole panel.
void pack_centred(const KernelSpace& space, const DataView& rows, double* out) {
  const Index cols = space.cols;
  std::fill(out + rows.rows() * cols, out + round_up(rows.rows(), kPanel) * cols, 0.0);
  if (!rows.is_sparse()) {
    pack_rows(rows, data_or_null(space.centre), out, cols, Missing::reject);
    return;
  }
  const SparseRows sparse = SparseRows::of(rows);
  for (Index i = 0; i < rows.rows(); ++i, out += cols) {
    for (Index j = 0; j < cols; ++j) out[j] = space.centre.empty() ? 0 : -space.centre[j];
    for (Index k = sparse.offsets[i]; k < sparse.offsets[i + 1]; ++k)
      out[sparse.indices[k]] += sparse.values[k];
  }
}

/// Writes the rows as the kernel sees them, both row-major and in panels, and their squared norms.
void pack_dense(const KernelSpace& space, const DataView& rows, double* row_major, double* panels,
                double* norms) {
  pack_centred(space, rows, row_major);
  for (Index first = 0; first < rows.rows(); first += kPanel) {
    kernels::points().to_panel(row_major + first * space.cols, space.cols, data_or_null(space.factors),
                               panels + first * space.cols);
  }
  if (space.kernel == SvmKernel::rbf) {
    kernels::products().squared_norms(panels, ceil_div(rows.rows(), kPanel), space.cols, norms);
  }
}

/// The same for one panel of floats. The row-major doubles are left at the start of `scratch`.
void pack_floats(const KernelSpace& space, const DataView& rows, double* scratch, float* panel,
                 double* norms) {
  const Index cols = space.cols;
  double* const doubles = scratch + kFloatPanel * cols;
  std::fill(scratch + rows.rows() * cols, doubles, 0.0);
  pack_centred(space, rows, scratch);
  for (Index first = 0; first < kFloatPanel; first += kPanel) {
    kernels::points().to_panel(scratch + first * cols, cols, data_or_null(space.factors), doubles);
    kernels::points().to_half_panel(doubles, cols, panel + first);
  }
  // Summed as the products are, so that a row is at distance 0 from itself.
  float squares[kFloatPanel];
  kernels::float_products().squared_norms(panel, 1, cols, squares);
  std::copy_n(squares, rows.rows(), norms);
}

SparseRows pack_sparse(const KernelSpace& space, const DataView& rows, double* norms) {
  SparseRows sparse = SparseRows::of(rows);
  if (!space.factors.empty()) {
    for (Index k = 0; k < length(sparse.values); ++k) sparse.values[k] *= space.factors[sparse.indices[k]];
  }
  for (Index i = 0; i < rows.rows(); ++i) norms[i] = sparse.squared_norm(i);
  return sparse;
}

/// Reads checked rows of a square matrix, at the columns that have the numbers of some other rows.
void gather_cells(const DataView& rows, const DataView& others, double* out) {
  const Index width = others.rows();
  Index columns[kTileRows];
  for (Index r = 0; r < width; ++r) columns[r] = others.source_row(r);
  std::fill_n(out, rows.rows() * kTileRows, 0.0);
  if (!rows.is_strided()) {
    pack_rows(rows.select_columns({columns, columns + width}), nullptr, out, kTileRows, Missing::reject);
    return;
  }
  const Column first = rows.column(0);
  const Index col_stride = rows.col_stride();
  visit_dtype(first.dtype, [&](auto cell) {
    for (Index i = 0; i < rows.rows(); ++i) {
      const char* const row = static_cast<const char*>(first.data) + rows.source_row(i) * first.stride;
      for (Index r = 0; r < width; ++r) {
        std::memcpy(&cell, row + columns[r] * col_stride, sizeof(cell));
        out[i * kTileRows + r] = static_cast<double>(cell);
      }
    }
  });
}

}  // namespace

Index KernelSpace::scratch_size() const {
  return has_panels() ? (panel_rows_at_once(*this) + (uses_floats ? kPanel : 0)) * cols : 0;
}

KernelTile load_tile(const KernelSpace& space, const DataView& rows, double* memory, double* scratch) {
  KernelTile tile{rows, memory, memory + kTileRows, {}};
  std::fill_n(tile.norms, kTileRows, 0.0);
  if (space.is_sparse) tile.sparse = pack_sparse(space, rows, tile.norms);
  if (!space.has_panels()) return tile;
  const Index step = panel_rows_at_once(space);
  for (Index first = 0; first < rows.rows(); first += step) {
    const DataView some = rows.slice(first, std::min(step, rows.rows() - first));
    if (space.uses_floats) {
      pack_floats(space, some, scratch, static_cast<float*>(tile.panels) + first * space.cols,
                  tile.norms + first);
    } else {
      pack_dense(space, some, scratch, static_cast<double*>(tile.panels) + first * space.cols,
                 tile.norms + first);
    }
  }
  return tile;
}

Vector central_point(const DataView& rows) {
  Vector sample(std::min<Index>(rows.rows(), 15));
  Vector medians(rows.cols());
  for (Index j = 0; j < rows.cols(); ++j) {
    for (Index k = 0; k < length(sample); ++k) sample[k] = rows.at(k * rows.rows() / length(sample), j);
    const auto middle = sample.begin() + length(sample) / 2;
    std::nth_element(sample.begin(), middle, sample.end());
    medians[j] = *middle;
  }
  return medians;
}

KernelRows::KernelRows(const KernelSpace& space, const DataView& rows, bool keeps_panels)
    : space_(space), count_(rows.rows()), norms_(round_up(count_, kPanel)) {
  if (space.kernel == SvmKernel::precomputed) {
    precomputed_ = rows;
  } else if (space.is_sparse) {
    prepare_sparse(rows);
  } else {
    prepare_dense(rows, keeps_panels);
  }
}

KernelRows::KernelRows(const KernelSpace& space, std::vector<Index> row_numbers)
    : space_(space), count_(length(row_numbers)), row_numbers_(std::move(row_numbers)) {}

void KernelRows::prepare_dense(const DataView& rows, bool keeps_panels) {
  const Index cols = space_.cols;
  const Index step = panel_rows_at_once(space_);
  const Index in_a_double = space_.uses_floats ? 2 : 1;
  if (space_.uses_floats) {
    floats_ = Buffer<float>(round_up(count_ * cols, kernels::kPadding));
  } else {
    dense_ = Buffer<>(round_up(count_, kPanel) * cols);
  }
  if (keeps_panels) panels_ = Buffer<>(round_up(count_, kFloatPanel) / in_a_double * cols);
  WorkerScratch<> scratch(space_.scratch_size());
  WorkerScratch<> unwanted(step * cols);
  parallel_blocks(count_, step, 4 * space_.value_cost, [&](Index begin, Index count, int worker) {
    const DataView some = rows.slice(begin, count);
    void* const panels = keeps_panels ? &panels_[begin / in_a_double * cols] : unwanted[worker];
    if (space_.uses_floats) {
      pack_floats(space_, some, scratch[worker], static_cast<float*>(panels), &norms_[begin]);
      kernels::svm().round_row(scratch[worker], count * cols, &floats_[begin * cols]);
    } else {
      pack_dense(space_, some, &dense_[begin * cols], static_cast<double*>(panels), &norms_[begin]);
    }
  });
}

KernelTile KernelRows::tile_of(Index chunk, const DataView& rows) {
  const Index first = chunk * kChunkRows;
  return {rows, &norms_[first], &panels_[first / (space_.uses_floats ? 2 : 1) * space_.cols], {}};
}

void KernelRows::prepare_sparse(const DataView& rows) {
  for (Index first = 0; first < count_; first += kChunkRows) {
    const SparseRows chunk =
        pack_sparse(space_, rows.slice(first, std::min(kChunkRows, count_ - first)), &norms_[first]);
    std::vector<std::tuple<Index, Index, double>> entries;
    for (Index i = 0; i < chunk.rows(); ++i) {
      for (Index k = chunk.offsets[i]; k < chunk.offsets[i + 1]; ++k) {
        entries.emplace_back(chunk.indices[k], i, chunk.values[k]);
      }
    }
    std::sort(entries.begin(), entries.end());
    Postings& postings = postings_.emplace_back();
    for (const auto& [column, row, value] : entries) {
      if (postings.columns.empty() || postings.columns.back() != column) {
        postings.columns.push_back(column);
        postings.offsets.push_back(length(postings.rows));
      }
      postings.rows.push_back(row);
      postings.values.push_back(value);
    }
    postings.offsets.push_back(length(postings.rows));
  }
}

void KernelRows::evaluate(Index chunk, const KernelTile& tile, double* out) const {
  const Index first = chunk * kChunkRows;
  const Index count = std::min(kChunkRows, count_ - first);
  const Index width = tile.rows.rows();
  if (space_.kernel == SvmKernel::precomputed) {
    look_up(first, count, tile, out);
  } else if (space_.is_sparse) {
    std::fill_n(out, count * kTileRows, 0.0);
    sparse_products(postings_[chunk], tile.sparse, out);
  } else {
    dense_products(first, count, tile, out);
  }
  if (space_.kernel == SvmKernel::rbf) {
    kernels::svm().gaussian(out, count, width, &norms_[first], tile.norms, space_.gamma);
  } else if (space_.kernel == SvmKernel::poly) {
    kernels::svm().polynomial(out, count, width, space_.gamma, space_.coef0, space_.degree);
  } else if (space_.kernel == SvmKernel::sigmoid) {
    kernels::svm().sigmoid(out, count, width, space_.gamma, space_.coef0);
  }
}

void KernelRows::look_up(Index first, Index count, const KernelTile& tile, double* out) const {
  if (!row_numbers_.empty()) {
    const auto numbers = row_numbers_.begin() + first;
    pack_tile(tile.rows.select_columns({numbers, numbers + count}), nullptr, out, Missing::reject);
    return;
  }
  // In training both sides are rows of the matrix, so it can be read along its rows.
  gather_cells(precomputed_.slice(first, count), tile.rows, out);
}

void KernelRows::dense_products(Index first, Index count, const KernelTile& tile, double* out) const {
  const Index cols = space_.cols;
  const auto multiply = [&](const auto& kernel, const auto* rows) {
    using T = std::decay_t<decltype(*rows)>;
    // Whole register blocks of rows that fit the second-level cache.
    const Index step = 24 * std::max<Index>(1, 12800 / cols / Index{sizeof(T)});
    for (Index row = 0; row < count; row += step) {
      kernel.dot_to_doubles(
          {rows + (first + row) * cols, std::min(step, count - row), cols, static_cast<const T*>(tile.panels),
           ceil_div(tile.rows.rows(), kernels::kPanelRows<T>), cols, out + row * kTileRows, kTileRows});
    }
  };
  if (space_.uses_floats) return multiply(kernels::float_products(), floats_.data());
  multiply(kernels::products(), dense_.data());
}

void KernelRows::sparse_products(const Postings& postings, const SparseRows& tile, double* out) {
  if (postings.columns.empty()) return;
  for (Index r = 0; r < tile.rows(); ++r) {
    for (Index k = tile.offsets[r]; k < tile.offsets[r + 1]; ++k) {
      // A binary search without branches, which would all be mispredicted.
      Index place = 0;
      for (Index left = length(postings.columns); left > 1; left -= left / 2) {
        place += postings.columns[place + left / 2] <= tile.indices[k] ? left / 2 : 0;
      }
      if (postings.columns[place] != tile.indices[k]) continue;
      const double value = tile.values[k];
      for (Index p = postings.offsets[place]; p < postings.offsets[place + 1]; ++p) {
        out[postings.rows[p] * kTileRows + r] += postings.values[p] * value;
      }
    }
  }
}

}  // namespace patrec::svm
