#pragma once

#include <immintrin.h>

#include "kernels/filter.hpp"

// The filter's products on Intel's matrix unit (AMX). A tile is up to 16 lines of 64 bytes: of as many
// queries, of as many groups of a panel, or of the sums of those queries with the panel's rows.
namespace patrec::kernels::PATREC_ISA {

inline constexpr Index kTileLines = 16;

struct TileShapes {
  std::uint8_t palette;
  std::uint8_t reserved[15];
  std::uint16_t line_bytes[16];
  std::uint8_t lines[16];
};

/// GCC's tile instructions do not tell the optimiser which memory they touch.
inline void expose(const void* memory) { asm volatile("" : : "r"(memory) : "memory"); }

/// Takes from 2 to 2 * kTileLines queries. Where a panel ends inside a tile, the bytes after it meet the
/// queries' padding, which is zero.
inline void multiply_in_tiles(const CodedRows rows, const CodedQuery* queries, Index n_queries,
                              const FilterBlock block) {
  const auto upper = static_cast<std::uint8_t>((n_queries + 1) / 2);
  const auto lower = static_cast<std::uint8_t>(n_queries - upper);
  const TileShapes shapes{1,
                          {},
                          {64, 64, 64, 64, 64, 64, 64, 64},
                          {upper, upper, lower, lower, upper, lower, kTileLines, kTileLines}};
  alignas(kCodeLine) std::int32_t biases[2 * kTileLines][kCodePanel];
  for (Index q = 0; q < n_queries; ++q)
    _mm512_store_si512(biases[q], _mm512_set1_epi32(queries[q].terms.bias));
  expose(&shapes);
  expose(biases);
  _tile_loadconfig(&shapes);
  const Index query_stride = queries[1].bytes - queries[0].bytes;
  const Index product_stride = block.rows * Index{sizeof(std::int32_t)};
  const std::uint8_t* const upper_bytes = queries[0].bytes;
  const std::uint8_t* const lower_bytes = queries[upper].bytes;
  for (Index r = 0; r < block.rows; r += 2 * kCodePanel) {
    const std::uint8_t* const left = rows.bytes + (block.first + r) * rows.row_bytes;
    const std::uint8_t* const right = left + kCodePanel * rows.row_bytes;
    _tile_loadd(0, biases[0], kCodeLine);
    _tile_loadd(1, biases[0], kCodeLine);
    _tile_loadd(2, biases[upper], kCodeLine);
    _tile_loadd(3, biases[upper], kCodeLine);
    for (Index j = 0; j < rows.row_bytes; j += kCodeLine) {
      // Rows stream past, so that the queries stay in the first-level cache.
      _tile_loadd(4, upper_bytes + j, query_stride);
      _tile_stream_loadd(6, left + j * kCodePanel, kCodeLine);
      _tile_dpbsud(0, 4, 6);
      _tile_stream_loadd(7, right + j * kCodePanel, kCodeLine);
      _tile_dpbsud(1, 4, 7);
      _tile_loadd(5, lower_bytes + j, query_stride);
      _tile_dpbsud(2, 5, 6);
      _tile_dpbsud(3, 5, 7);
    }
    std::int32_t* const out = block.products + r;
    _tile_stored(0, out, product_stride);
    _tile_stored(1, out + kCodePanel, product_stride);
    _tile_stored(2, out + upper * block.rows, product_stride);
    _tile_stored(3, out + upper * block.rows + kCodePanel, product_stride);
  }
  _tile_release();
  expose(block.products);
}

}  // namespace patrec::kernels::PATREC_ISA
