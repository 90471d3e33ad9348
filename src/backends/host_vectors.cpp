#include "backends/host_vectors.hpp"

#include <algorithm>
#include <numeric>

#include "linalg/matrix.hpp"

namespace descend {
namespace {

/// The last place is taken apart, so that the loop has no branch on it.
template <class Op>
[[gnu::always_inline]] inline void run_at_each_place(const Op op, Layout layout, double* sums) {
  const Index last = layout.width - 1;
  for (Index part = 0; part < layout.parts && last >= 0; ++part) {
    const Index first = part * layout.width;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Index j = 0; j < last; ++j) sum += ops::run(op, {first + j, part, j, false});
    sum += ops::run(op, {first + last, part, last, true});
    if constexpr (ops::Summed<Op>) sums[part] = sum;
  }
}

/// As for matrices, wider vectors go unused: ranks on different processors then round alike.
template <class Op>
#ifdef __x86_64__
[[gnu::target("avx2,fma")]]
#endif
void run_with_avx2(const Op& op, Layout layout, double* sums) {
  run_at_each_place(op, layout, sums);
}

template <ops::AtEachPlace Op>
void run_one(const Op& op, Layout layout, double* sums) {
  if (has_avx2()) return run_with_avx2(op, layout, sums);
  run_at_each_place(op, layout, sums);
}

/// Eigen's keeps several sums going at once.
void run_one(const ops::Dot& op, Layout layout, double* sums) {
  for (Index part = 0; part < layout.parts; ++part)
    sums[part] = dot(std::span(op.x + part * layout.width, layout.width),
                     std::span(op.y + part * layout.width, layout.width));
}

void run_one(const ops::Copy& op, Layout layout, double* /*sums*/) {
  std::copy_n(op.from, layout.size(), op.to);
}

// In the general loop, these two would look up their part at each place.

void run_one(const ops::GatherParts& op, Layout layout, double* /*sums*/) {
  for (Index part = 0; part < layout.parts; ++part)
    std::copy_n(op.from + static_cast<Index>(op.parts[part]) * op.width, op.width,
                op.out + part * op.width);
}

void run_one(const ops::PutParts& op, Layout layout, double* /*sums*/) {
  for (Index part = 0; part < layout.parts; ++part)
    std::copy_n(op.some + part * op.width, op.width,
                op.to + static_cast<Index>(op.parts[part]) * op.width);
}

void run_one(const ops::SolveCholesky& op, Layout layout, double* /*sums*/) {
  solve_by_cholesky(op.factor, layout.width, std::span(op.x, layout.size()));
}

void run_one(const ops::AddOuterProducts& op, Layout layout, double* /*sums*/) {
  add_outer_products(std::span(op.rows, layout.size()), layout.width, op.matrix, op.factor);
}

void run_one(const ops::MultiplyByMatrix& op, Layout layout, double* /*sums*/) {
  multiply_rows(std::span(op.rows, layout.size()), op.matrix, layout.width, op.out);
}

void run_one(const ops::FactorCholesky& op, Layout layout, double* sums) {
  *sums = try_cholesky(op.matrix, layout.width, op.raise, op.factor);
}

void run_one(const ops::SortOrder& op, Layout layout, double* /*sums*/) {
  const std::span places(op.places, layout.size());
  std::iota(places.begin(), places.end(), 0.0);
  std::ranges::stable_sort(places, {},
                           [&](double at) { return op.values[static_cast<Index>(at)]; });
}

void run_one(const ops::RunningTotals& op, Layout layout, double* /*sums*/) {
  std::partial_sum(op.x, op.x + layout.size(), op.x);
}

}  // namespace

std::shared_ptr<double[]> allocate_on_host(Index size) {
  return std::make_shared_for_overwrite<double[]>(size);
}

void run_on_host(const ops::Any& op, Layout layout, double* sums) {
  std::visit([&](const auto& known) { run_one(known, layout, sums); }, op);
}

}  // namespace descend
