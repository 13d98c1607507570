#pragma once

#include <Eigen/Core>

#include "patrec/array.hpp"

// The library's arrays as Eigen's, for element-wise expressions. Products and decompositions go through
// linalg.hpp.
namespace patrec::linalg {

using RowArray = Eigen::Array<double, 1, Eigen::Dynamic>;
using Rows = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

inline Eigen::Map<RowArray> as_array(Vector& values) { return {values.data(), length(values)}; }
inline Eigen::Map<const RowArray> as_array(const Vector& values) { return {values.data(), length(values)}; }
inline Eigen::Map<Rows> as_array(Matrix& values) { return {values.data(), values.rows(), values.cols()}; }
inline Eigen::Map<const Rows> as_array(const Matrix& values) {
  return {values.data(), values.rows(), values.cols()};
}

}  // namespace patrec::linalg
