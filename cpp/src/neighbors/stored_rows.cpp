#include "neighbors/stored_rows.hpp"

#include <atomic>

#include "kernels/points.hpp"

namespace patrec {

Matrix spaced_rows(Index rows, Index cols, RowSource source, Index count, Index first) {
  Matrix sample(count, cols);
  for (Index r = 0; r < count; ++r) source(first + r * rows / count, 1, sample.row(r));
  return sample;
}

template <class T>
bool StoredRows::fill(RowSource source, const Reader* reader) {
  const auto values = std::make_shared<const Buffer<T>>(rows_ * cols_);
  prefer_huge_pages(values->data(), rows_ * cols_ * Index{sizeof(T)});
  const Index step = reader != nullptr ? reader->step : std::clamp<Index>(4096 / stride_, 1, rows_ + 1);
  // Tasks are long, so that two threads seldom wait for one large page.
  const Index block = round_up(std::min(ceil_div(Index{1} << 20U, stride_), rows_ / 8 + 1), 64 * step);
  WorkerScratch<> scratch(step * stride_);
  WorkerScratch<float> unwanted(cols_);
  Vector largest(ceil_div(rows_, block) + 1);
  std::atomic<bool> fits{true};
  parallel_blocks(rows_, block, (reader != nullptr ? 24.0 : 8.0) * static_cast<double>(cols_),
                  [&](Index begin, Index count, int worker) {
                    double greatest = 0;
                    for (Index r = 0; r < count && fits; ++r) {
                      if (r % step == 0) source(begin + r, std::min(step, count - r), scratch[worker]);
                      const double* const row = scratch[worker] + r % step * stride_;
                      T* const out = values->data() + (begin + r) * cols_;
                      kernels::Narrowing found{};
                      if constexpr (std::is_same_v<T, float>) {
                        found = kernels::points().narrow(row, cols_, out);
                        if (!found.is_exact) fits = false;
                      } else {
                        found = kernels::points().narrow(row, cols_, unwanted[worker]);
                        std::copy_n(row, cols_, out);
                      }
                      greatest = std::max(greatest, found.largest);
                      if (reader != nullptr && (r % step == step - 1 || r == count - 1))
                        reader->take(begin + r - r % step, r % step + 1, scratch[worker], worker);
                    }
                    largest[begin / block] = greatest;
                  });
  if (!fits) return false;
  largest_ = *std::max_element(largest.begin(), largest.end());
  values_ = {dtype_of<T>(), {rows_, cols_}, {values, values->data()}};
  return true;
}

StoredRows::StoredRows(Index rows, Index cols, Index stride, RowSource source, const Reader* reader)
    : rows_(rows), cols_(cols), stride_(stride) {
  if (!fill<float>(source, reader)) fill<double>(source, reader);
}

void StoredRows::read(Index begin, Index count, double* out) const {
  for (Index row = begin; row < begin + count; ++row, out += stride_) {
    if (values_.dtype == DType::f32) {
      kernels::points().widen(static_cast<const float*>(values_.data.get()) + row * cols_, cols_, out);
    } else {
      std::copy_n(static_cast<const double*>(values_.data.get()) + row * cols_, cols_, out);
    }
  }
}

}  // namespace patrec
