#include <algorithm>

#include "inputs.hpp"
#include "kernels/filter.hpp"

namespace kernel_tests {
namespace {

using patrec::kernels::CodedQuery;
using patrec::kernels::CodeTerms;

/// Points, and their codes both in panels and row after row.
struct CodedTable {
  Index cols;
  Index panel_bytes = patrec::round_up(cols, 4);
  Index line_bytes = patrec::round_up(cols, patrec::kernels::kCodeLine);
  std::vector<double> points = {};
  std::vector<std::uint8_t> panels = {}, lines = {};
  std::vector<float> steps = {}, radii = {}, norms = {};

  /// The code that a row's byte stands for, which is offset on some instruction sets.
  int code(Index row, Index j, int zero) const {
    return static_cast<std::int8_t>(lines[row * line_bytes + j] - zero);
  }
};

CodedTable coded_table(std::vector<double> points, const patrec::kernels::CodeFrame& frame) {
  const Index rows = patrec::length(points) / frame.cols;
  CodedTable table{frame.cols};
  table.points = std::move(points);
  table.panels.assign(rows * table.panel_bytes + patrec::kernels::kPanelSlack, 201);
  table.lines.resize(rows * table.line_bytes);
  std::vector<double> scratch(patrec::round_up(frame.cols, 16));
  for (Index r = 0; r < rows; ++r) {
    const auto write = [&](std::uint8_t* out, Index stride) {
      return patrec::kernels::filters().code_row(&table.points[r * frame.cols], frame, scratch.data(), out,
                                                 stride);
    };
    write(&table.panels[(r - r % 16) * table.panel_bytes + r % 16 * 4], 64);
    const CodeTerms terms = write(&table.lines[r * table.line_bytes], 4);
    table.steps.push_back(terms.step);
    table.radii.push_back(terms.radius);
    table.norms.push_back(terms.norm);
  }
  return table;
}

int byte_of_zero() { return coded_table({0.0}, {nullptr, 1, 1}).lines[0]; }

TEST(a_radius_covers_what_the_codes_lose) {
  patrec::Random random(1);
  const int zero = byte_of_zero();
  for (const Index cols : kColumnCounts) {
    for (const double size : {1e-300, 1e-15, 1e-3, 1.0, 1e9, 1e300}) {
      const std::vector<double> centre = uniform_values(random, cols, -size, size);
      const CodedTable table =
          coded_table(uniform_values(random, 16 * cols, -size, size), {centre.data(), 0.25, cols});
      for (Index r = 0; r < 16; ++r) {
        double lost = 0;
        double norm = 0;
        for (Index j = 0; j < cols; ++j) {
          const double coded = static_cast<double>(table.steps[r]) * table.code(r, j, zero);
          lost = std::hypot(lost, (table.points[r * cols + j] - centre[j]) / 4 - coded);
          norm += coded * coded;
        }
        CHECK(lost <= table.radii[r]);
        CHECK(size > 1e12 || table.radii[r] < 0.004 * size * std::sqrt(cols) + 1e-12);
        CHECK_NEAR(table.norms[r], norm, 1e-7 * norm);
      }
    }
  }
}

void check_filter(Index cols, Index n_queries, bool only_signs, patrec::Random& random) {
  constexpr Index kFirst = 64, kRows = 128;
  const patrec::kernels::FilterKernels& kernel = patrec::kernels::filters();
  const auto values = [&](Index rows) {
    std::vector<double> drawn = uniform_values(random, rows * cols);
    // Signs have the largest codes, which would saturate a narrow sum.
    for (double& value : drawn) value = only_signs ? std::copysign(1.0, value) : value;
    return drawn;
  };
  const patrec::kernels::CodeFrame frame{nullptr, 1, cols};
  const CodedTable table = coded_table(values(kFirst + kRows), frame);
  const std::vector<double> asked = values(n_queries);
  const double reach = std::sqrt(static_cast<double>(cols) * (only_signs ? 2 : 0.6));
  std::vector<std::uint8_t> bytes(n_queries * table.line_bytes);
  std::vector<double> scratch(patrec::round_up(cols, 16));
  std::vector<CodedQuery> queries(n_queries);
  for (Index q = 0; q < n_queries; ++q) {
    const CodeTerms terms =
        kernel.code_query(&asked[q * cols], frame, scratch.data(), &bytes[q * table.line_bytes]);
    queries[q] = {&bytes[q * table.line_bytes], terms,
                  static_cast<float>((reach + terms.radius) * (1 + patrec::kernels::kFilterMargin))};
  }
  std::vector<std::int32_t> products(n_queries * kRows);
  std::vector<std::uint64_t> marks(n_queries * kRows / 64);
  patrec::kernels::CodedRows rows{table.panels.data(), table.panel_bytes, table.steps.data(),
                                  table.radii.data(), table.norms.data()};
  kernel.mark(rows, queries.data(), n_queries, {kFirst, kRows, products.data(), marks.data()});
  rows.bytes = table.lines.data();
  rows.row_bytes = table.line_bytes;

  const int zero = byte_of_zero();
  for (Index q = 0; q < n_queries; ++q) {
    std::vector<std::int32_t> singly(kRows);
    const patrec::kernels::FilterBlock block{kFirst, kRows, singly.data(), &marks[q * kRows / 64]};
    std::vector<std::uint16_t> listed(kRows);
    std::vector<std::uint16_t> refined(kRows);
    for (std::uint16_t r = 0; r < kRows; ++r) refined[r] = r;
    listed.resize(kernel.list(block, listed.data()));
    refined.resize(kernel.refine(rows, queries[q], block, refined.data(), kRows));
    for (Index r = 0; r < kRows; ++r) {
      std::int32_t product = 0;
      double squared = 0;
      for (Index j = 0; j < cols; ++j) {
        product += table.code(kFirst + r, j, zero) * static_cast<std::int8_t>(queries[q].bytes[j]);
        squared += std::pow(asked[q * cols + j] - table.points[(kFirst + r) * cols + j], 2);
      }
      CHECK(products[q * kRows + r] == product && singly[r] == product);
      const double doubt = 2.01 * (queries[q].terms.radius + table.radii[kFirst + r]);
      for (const std::vector<std::uint16_t>* passed : {&listed, &refined}) {
        const bool passes = std::binary_search(passed->begin(), passed->end(), r);
        CHECK(passes ? std::sqrt(squared) <= reach + doubt : std::sqrt(squared) > reach);
      }
    }
  }
}

TEST(byte_products_are_exact_and_every_row_within_reach_passes) {
  patrec::Random random(2);
  for (const Index cols : {1, 3, 4, 5, 15, 16, 17, 28, 29, 60, 63, 64, 65, 128, 130})
    check_filter(cols, 7, cols % 2 == 0, random);
  for (Index queries = 1; queries <= patrec::kernels::kMostMarkedQueries; ++queries)
    check_filter(33, queries, false, random);
}

TEST(the_widest_product_does_not_overflow) {
  const Index cols = patrec::kernels::kMostFilterColumns;
  const CodedTable table = coded_table(std::vector<double>(16 * cols, 1.0), {nullptr, 1, cols});
  std::vector<std::uint8_t> bytes(cols);
  std::vector<double> scratch(cols);
  const CodedQuery query{bytes.data(),
                         patrec::kernels::filters().code_query(table.points.data(), {nullptr, 1, cols},
                                                               scratch.data(), bytes.data()),
                         1};
  std::int32_t product = 0;
  std::uint16_t row = 0;
  CHECK(patrec::kernels::filters().refine(
            {table.lines.data(), cols, table.steps.data(), table.radii.data(), table.norms.data()}, query,
            {0, 64, &product, nullptr}, &row, 1) == 1);
  CHECK(product == cols * 127 * bytes[0]);
}

}  // namespace
}  // namespace kernel_tests
