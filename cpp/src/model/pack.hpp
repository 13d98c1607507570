#pragma once

#include "patrec/context.hpp"
#include "patrec/data_view.hpp"

// Dense data of any type and layout becomes float64 blocks here, and nowhere else. Each routine
// throws, naming the cell, at infinity and at a NaN that is not allowed, and returns whether it met
// a NaN. `centre` is subtracted from each row and may be null.
namespace patrec {

/// Packs at most kTileRows rows by column, for SIMD across rows: cell (r, j) goes to
/// `tile[j * kTileRows + r]`, and rows past the last are zero.
bool pack_tile(const DataView& rows, const double* centre, double* tile, Missing missing);

/// Packs any number of rows by row: cell (r, j) goes to `out[r * stride + j]`.
bool pack_rows(const DataView& rows, const double* centre, double* out, Index stride, Missing missing);

/// Whether every column is dense float32.
bool holds_floats(const DataView& x);
/// As above for at most kTileRows such rows, which stay float32. They check nothing: a bad cell stays as it
/// is.
void pack_float_tile(const DataView& rows, const double* centre, float* tile);
void pack_float_rows(const DataView& rows, const double* centre, float* out, Index stride);

/// The kTileRows weights of a tile: 1 for unweighted rows, and 0 past the last row.
void pack_weights(const DataView& rows, double* weights);

/// A row-major copy, made in parallel, for a model that must keep its rows.
PATREC_API Matrix copy_rows(const DataView& x, Missing missing);

}  // namespace patrec
