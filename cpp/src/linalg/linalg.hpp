#pragma once

#include <string>

#include "kernels/dense.hpp"
#include "patrec/array.hpp"

// Dense products and decompositions on row-major memory, in parallel and open to an interrupt. Large matrices
// belong here, where Eigen runs on the processor's widest vectors.
namespace patrec::linalg {

/// Overwrites the symmetric n x n matrix, of which the lower triangle is read, with L such that
/// L L' is the matrix, zero above the diagonal. False if it is not positive definite.
bool cholesky(double* matrix, Index n);

/// Writes the inverse of a lower triangular matrix, which is lower triangular too.
void invert_lower(const double* lower, Index n, double* inverse);

struct Eigensystem {
  Vector values;   ///< descending
  Matrix vectors;  ///< one in each row, with its entry of largest size positive
};

/// The lower triangle is read. All the values come, and the first `vectors` vectors.
Eigensystem symmetric_eigen(const double* matrix, Index n, Index vectors);
inline Eigensystem symmetric_eigen(const double* matrix, Index n) { return symmetric_eigen(matrix, n, n); }

using kernels::Transpose;

/// A matrix times its own transpose takes half the work, and is exactly symmetric.
Matrix multiply(const Matrix& first, const Matrix& second, Transpose transpose = Transpose::none);
Matrix transposed(const Matrix& matrix);

std::string eigen_version();

}  // namespace patrec::linalg
