// Small integer helpers.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static inline bool is_power_of_two(int64_t x) { return x > 0 && (x & (x - 1)) == 0; }
// 0 for 0.
static inline int floor_log2(uint64_t x) { return x ? 63 - __builtin_clzll(x) : 0; }
// 64 for 0.
static inline int trailing_zeros(uint64_t x) { return x ? __builtin_ctzll(x) : 64; }
static inline int count_ones(uint64_t x) { return __builtin_popcountll(x); }
static inline uint64_t low_mask(int bits) { return bits >= 64 ? UINT64_MAX : (1ULL << bits) - 1; }

// Reads the low `bits` (1 to 64) of x as a two's-complement number.
static inline int64_t sign_extend(uint64_t x, int bits) {
  return (int64_t)(x << (64 - bits)) >> (64 - bits);
}

static inline int64_t ceil_div(int64_t x, int64_t divisor) { return (x + divisor - 1) / divisor; }
static inline int64_t round_up(int64_t x, int64_t step) { return ceil_div(x, step) * step; }

static inline uint64_t hash_combine(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15ULL;
  return hash ^ (hash >> 32);
}

// How many numbers have no bit outside the mask.
static inline int64_t combinations(uint32_t mask) { return 1LL << count_ones(mask); }
