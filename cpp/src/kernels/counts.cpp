#include "kernels/counts.hpp"

#include "kernels/math.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

constexpr unsigned kAllLanes = 0xF;
constexpr Index kMostVectors = 6;

CodeFindings locate(double* codes, Index count, const CodeLayout& layout) {
  const Vec rounder = broadcast(0x1p52);
  const Vec spare = broadcast(layout.spare_cell);
  const double* first_cell = layout.first_cell;
  const double* size = layout.size;
  const Index cols = layout.cols;
  const Index step = kLanes % cols;
  unsigned well_formed = kAllLanes;
  unsigned placed = kAllLanes;
  for (Index i = 0, col = 0; i < count; i += kLanes) {
    const Vec code = load(codes + i);
    const Mask is_gap = is_nan(code);
    const Mask is_known = code < load(size + col);
    well_formed &= bits(is_gap | (abs((code + rounder) - rounder) == code));
    placed &= bits(is_gap | is_known);
    store(codes + i, select(is_known, load(first_cell + col) + code, spare));
    col += step;
    if (col >= cols) col -= cols;
  }
  return {well_formed != kAllLanes, placed != kAllLanes};
}

/// Sums `kVectors` vectors of each row in registers. Two sets of them hide the latency of adding.
template <int kVectors, class Entries>
PATREC_INLINE void add_strip(const double* table, Index width, Entries entries, Index count, double* sums) {
  Vec even[kVectors];
  Vec odd[kVectors];
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    even[v] = load(sums + v * kLanes);
    odd[v] = broadcast(0.0);
  }
  const auto add_entry = [&](Vec* into, Index i) {
    const double* row = table + entries.cell(i) * width;
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v) into[v] = entries.add(i, load(row + v * kLanes), into[v]);
  };
  Index i = 0;
  for (; i + 1 < count; i += 2) {
    add_entry(even, i);
    add_entry(odd, i + 1);
  }
  if (i < count) add_entry(even, i);
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) store(sums + v * kLanes, even[v] + odd[v]);
}

template <class Entries>
PATREC_INLINE void add_entries(const double* table, Index width, Entries entries, Index count, double* sums) {
  for (Index lane = 0; lane < width; lane += kMostVectors * kLanes) {
    switch ((width - lane) / kLanes) {
      case 1: add_strip<1>(table + lane, width, entries, count, sums + lane); break;
      case 2: add_strip<2>(table + lane, width, entries, count, sums + lane); break;
      case 3: add_strip<3>(table + lane, width, entries, count, sums + lane); break;
      case 4: add_strip<4>(table + lane, width, entries, count, sums + lane); break;
      case 5: add_strip<5>(table + lane, width, entries, count, sums + lane); break;
      default: add_strip<kMostVectors>(table + lane, width, entries, count, sums + lane);
    }
  }
}

struct PlainEntries {
  const double* cells;

  PATREC_INLINE Index cell(Index i) const { return static_cast<Index>(cells[i]); }
  PATREC_INLINE static Vec add(Index /*i*/, Vec row, Vec sum) { return sum + row; }
};

struct ScaledEntries {
  const std::int32_t* cells;
  const double* factors;

  PATREC_INLINE Index cell(Index i) const { return cells[i]; }
  PATREC_INLINE Vec add(Index i, Vec row, Vec sum) const { return fma(broadcast(factors[i]), row, sum); }
};

void add_rows(const double* table, Index width, const double* cells, Index count, double* sums) {
  add_entries(table, width, PlainEntries{cells}, count, sums);
}

void add_scaled_rows(const double* table, Index width, const std::int32_t* cells, const double* factors,
                     Index count, double* sums) {
  add_entries(table, width, ScaledEntries{cells, factors}, count, sums);
}

bool are_counts(const double* values, Index count) {
  unsigned are_fine = kAllLanes;
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const Vec value = load(values + i);
    are_fine &= bits((broadcast(0.0) <= value) & (value < broadcast(kInfinity)));
  }
  for (; i < count; ++i) are_fine &= values[i] >= 0 && values[i] < kInfinity ? kAllLanes : 0;
  return are_fine == kAllLanes;
}

bool are_states(const double* values, const double* limits, Index count) {
  constexpr double kRounder = 0x1p52;
  unsigned are_fine = kAllLanes;
  const auto check = [&](Vec value, Vec limit) PATREC_INLINE_LAMBDA {
    const Vec whole = (value + broadcast(kRounder)) - broadcast(kRounder);
    are_fine &= bits((zero() <= value) & (value < limit) & (whole == value));
  };
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) check(load(values + i), load(limits + i));
  for (; i < count; ++i) check(broadcast(values[i]), broadcast(limits[i]));
  return are_fine == kAllLanes;
}

void take_logs(double* values, Index count) {
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) store(values + i, log(load(values + i)));
  for (; i < count; ++i) values[i] = max_of(log(broadcast(values[i])));
}

void look_ahead(const void* address, Index bytes) {
  for (Index byte = 0; byte < bytes; byte += 64) prefetch(static_cast<const char*>(address) + byte);
  if (bytes > 0) prefetch(static_cast<const char*>(address) + bytes - 1);
}

}  // namespace

const CountKernels counts_table = {locate,     add_rows,  add_scaled_rows, are_counts,
                                   are_states, take_logs, look_ahead};

}  // namespace patrec::kernels::PATREC_ISA
