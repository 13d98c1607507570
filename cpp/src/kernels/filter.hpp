#pragma once

#include "kernels/dispatch.hpp"

// Products of bytes that rule points out of a Euclidean search.
//
// A centred and scaled point a is coded as a' = step * codes, with a radius of at least |a - a'| and the
// squared norm A of a'. By the triangle inequality, b lies within a reach R of a only if
// |a' - b'| <= R + radius(a) + radius(b). With T = R + radius(a) and the exact integer product I of the
// codes, that is
//
//     step(a) step(b) I + T radius(b) + (radius(b)^2 - B) / 2  >=  (A - T^2) / 2.
//
// In single precision each side errs by less than 2^-21 (A + B + (T + radius(b))^2). So A and B are lowered,
// and T and the radii raised, by the share kFilterMargin, which is four times that. Every radius is at least
// kLeastRadius, which covers underflow, and is infinite for a point so far out that a square might overflow.
namespace patrec::kernels {

inline constexpr double kFilterMargin = 0x1p-19;
inline constexpr double kLeastRadius = 0x1p-40;
/// A radius also covers an error of this share of the point's length, in making the point.
inline constexpr double kPointError = 0x1p-14;
/// Past this a product could overflow 32 bits.
inline constexpr Index kMostFilterColumns = 131072;

/// Columns are coded in groups of four. A panel holds one group after another for this many rows.
inline constexpr Index kCodePanel = 16;
/// The rows of one word of marks. Rows are padded to whole words.
inline constexpr Index kMarkRows = 64;
/// The bytes of a query, or of a row outside a panel, are padded with zeros to a multiple of this.
inline constexpr Index kCodeLine = 64;
/// The last panel is followed by this many bytes, which may be read and count for nothing.
inline constexpr Index kPanelSlack = kCodePanel * kCodeLine;
inline constexpr Index kMostMarkedQueries = 32;

struct CodeFrame {
  const double* centre;  ///< null for the origin
  double scale;
  Index cols;
};

struct CodeTerms {
  float step;
  float radius;
  float norm;
  std::int32_t bias;  ///< of a query: what its products start from, to cancel the offset of a row's bytes
};

struct CodedRows {
  const std::uint8_t* bytes;
  Index row_bytes;
  const float* steps;
  const float* radii;
  const float* norms;
};

struct CodedQuery {
  const std::uint8_t* bytes;
  CodeTerms terms;
  float reach;  ///< T, which may be infinite
};

/// What a block of `rows` rows, whole words of them, gives for each of some queries in turn.
struct FilterBlock {
  Index first;
  Index rows;
  std::int32_t* products;  ///< one for each row
  std::uint64_t* marks;    ///< a bit for each row that passes
};

struct FilterKernels {
  /// Writes each group of four codes `group_stride` bytes after the last. `scratch` holds the columns,
  /// rounded up to 16. Codes suit only the instruction set that made them.
  CodeTerms (*code_row)(const double* point, const CodeFrame& frame, double* scratch, std::uint8_t* out,
                        Index group_stride);
  CodeTerms (*code_query)(const double* point, const CodeFrame& frame, double* scratch, std::uint8_t* out);
  /// How many queries `mark` works best on.
  Index (*marked_queries)(Index row_bytes);
  /// Tests every row of a block of panels, for at most kMostMarkedQueries whose bytes are evenly spaced.
  void (*mark)(const CodedRows& rows, const CodedQuery* queries, Index n_queries, const FilterBlock& block);
  /// Lists the marked rows of one query, counted from the block's first, and returns how many.
  Index (*list)(const FilterBlock& block, std::uint16_t* listed);
  /// Tests only the listed rows, whose bytes are not in panels, against one query. Writes their products,
  /// keeps those that pass in the list, and returns how many.
  Index (*refine)(const CodedRows& rows, const CodedQuery& query, const FilterBlock& block,
                  std::uint16_t* listed, Index count);
};

PATREC_KERNEL_TABLE(FilterKernels, filter_set)

namespace byte_unit {
extern const FilterKernels filter_set_table;
}
/// Those for the processor's byte unit if it is in use, and otherwise the instruction set's.
const FilterKernels& filters();

}  // namespace patrec::kernels
