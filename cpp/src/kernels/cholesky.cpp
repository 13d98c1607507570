#include "kernels/cholesky.hpp"

#include <cmath>

#include "kernels/panel_block.hpp"

// Both the factor L and its inverse come from forward substitution on twelve vectors at once: rows
// of the matrix for L, and columns of the identity for the inverse. L is held in panels, padded
// with the identity to a whole number of them, with the reciprocals of its diagonal.
namespace patrec::kernels::PATREC_ISA {
namespace {

PATREC_INLINE Index panel_start(Index first) { return first * (first + kPanelHeight) / 2; }

// Takes from the strip's four entries at `first` what its entries from `begin` contribute.
void eliminate(const double* panel, Index begin, Index first, double* strip) {
  PanelBlock<Strip<Vec, kFactorRows / kLanes>, kPanelHeight> block;
  block.clear();
  block.add_products(panel + begin * kPanelHeight, kPanelHeight, strip + begin * kFactorRows, kFactorRows,
                     first - begin);
  block.for_each([&](Vec sum, int i, Index r) PATREC_INLINE_LAMBDA {
    double* entry = strip + (first + i) * kFactorRows + r;
    store(entry, load(entry) - sum);
  });
}

void solve_triangle(const double* triangle, double* entries) {
  for (Index v = 0; v < kFactorRows; v += kLanes) {
    Vec x[kPanelHeight];
    PATREC_UNROLL
    for (int i = 0; i < kPanelHeight; ++i) {
      x[i] = load(entries + i * kFactorRows + v);
      PATREC_UNROLL
      for (int j = 0; j < i; ++j) x[i] = fnma(broadcast(triangle[j * kPanelHeight + i]), x[j], x[i]);
      x[i] *= broadcast(triangle[i * kPanelHeight + i]);
      store(entries + i * kFactorRows + v, x[i]);
    }
  }
}

// Factors the 4 x 4 block whose columns are the strip's entries at `block`.
bool factor_triangle(const double* block, double* triangle) {
  for (Index j = 0; j < kPanelHeight; ++j) {
    Vec column = load(block + j * kFactorRows);
    for (Index i = 0; i < j; ++i) {
      column = fnma(load(triangle + i * kPanelHeight), broadcast(triangle[i * kPanelHeight + j]), column);
    }
    double* out = triangle + j * kPanelHeight;
    store(out, column);
    if (!(out[j] > 0)) return false;
    const Vec reciprocal = broadcast(1.0) / sqrt(broadcast(out[j]));
    store(out, column * reciprocal);
    out[j] = min_of(reciprocal);
  }
  return true;
}

bool factor_strip(const double* matrix, Index dims, Index top, Index end, double* panels, double* strip) {
  for (Index j = 0; j < end; ++j) {
    for (Index i = top; i < top + kFactorRows; ++i) {
      strip[j * kFactorRows + i - top] = i < dims && j <= i ? matrix[i * dims + j] : i == j ? 1 : 0;
    }
  }
  for (Index first = 0; first < end; first += kPanelHeight) {
    double* panel = panels + panel_start(first);
    double* entries = strip + first * kFactorRows;
    const bool is_new = first >= top;
    for (Index j = 0; is_new && j < first; ++j) {
      store(panel + j * kPanelHeight, load(strip + j * kFactorRows + first - top));
    }
    eliminate(panel, 0, first, strip);
    if (is_new && !factor_triangle(entries + first - top, panel + first * kPanelHeight)) return false;
    solve_triangle(panel + first * kPanelHeight, entries);
  }
  return true;
}

void invert_strip(const double* panels, Index padded, Index left, double* strip) {
  for (Index i = 0; i < padded * kFactorRows; i += kLanes) store(strip + i, broadcast(0.0));
  for (Index j = left; j < lesser(left + kFactorRows, padded); ++j) strip[j * kFactorRows + j - left] = 1;
  for (Index first = left; first < padded; first += kPanelHeight) {
    const double* panel = panels + panel_start(first);
    eliminate(panel, left, first, strip);
    solve_triangle(panel + first * kPanelHeight, strip + first * kFactorRows);
  }
}

// Up to three columns, the padding would be most of the work.
bool tiny_inverse_root(double* matrix, Index dims) {
  double root[kPanelHeight][kPanelHeight];
  for (Index i = 0; i < dims; ++i) {
    double* row = matrix + i * dims;
    for (Index j = 0; j <= i; ++j) {
      double rest = row[j];
      for (Index k = 0; k < j; ++k) rest -= root[i][k] * root[j][k];
      if (j == i && !(rest > 0)) return false;
      root[i][j] = j == i ? 1 / std::sqrt(rest) : rest * root[j][j];
    }
    for (Index j = 0; j < dims; ++j) {
      double rest = j == i ? 1 : 0;
      for (Index k = j; k < i; ++k) rest -= root[i][k] * matrix[k * dims + j];
      row[j] = rest * root[i][i];
    }
  }
  return true;
}

bool inverse_root(double* matrix, Index dims, double* scratch, void (*between_strips)()) {
  if (dims < kPanelHeight) return tiny_inverse_root(matrix, dims);
  const Index padded = (dims + kPanelHeight - 1) / kPanelHeight * kPanelHeight;
  double* strip = scratch;
  double* panels = scratch + padded * kFactorRows;
  for (Index top = 0; top < dims; top += kFactorRows) {
    if (top > 0) between_strips();
    if (!factor_strip(matrix, dims, top, lesser(top + kFactorRows, padded), panels, strip)) return false;
  }
  for (Index left = 0; left < dims; left += kFactorRows) {
    if (left > 0) between_strips();
    invert_strip(panels, padded, left, strip);
    const Index width = lesser(kFactorRows, dims - left);
    for (Index i = 0; i < dims; ++i) {
      for (Index j = 0; j < width; ++j) matrix[i * dims + left + j] = strip[i * kFactorRows + j];
    }
  }
  return true;
}

}  // namespace

const CholeskyKernels cholesky_table = {inverse_root};

}  // namespace patrec::kernels::PATREC_ISA
