#pragma once

// Vectors in a back end's memory. A solver that is written over these runs on every back end, and
// only the numbers that it asks for reach the host.

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "math/vector_ops.hpp"

namespace descend {

/// The part of a back end that holds vectors. It gives the same bits each time, whatever its
/// threads or multiprocessors, so that ranks stay alike.
class VectorSpace {
 public:
  explicit VectorSpace(bool in_host_memory) : in_host_memory_(in_host_memory) {}
  virtual ~VectorSpace() = default;

  bool in_host_memory() const { return in_host_memory_; }

  virtual std::shared_ptr<double[]> allocate(Index size) = 0;
  /// `sums` has room for each part's sum, if the operation has one. Only a copy to the host waits.
  virtual void run(const ops::Any& op, Layout layout, double* sums) = 0;

 private:
  bool in_host_memory_;
};

/// Like a span, a copy refers to the same numbers. They last as long as any copy does, and the
/// space must last longer.
class Vector {
 public:
  Vector() = default;
  /// Its numbers are not set.
  Vector(VectorSpace& space, Layout layout)
      : space_(&space), layout_(layout), values_(space.allocate(layout.size())) {}

  static Vector zeros(VectorSpace& space, Layout layout) {
    Vector zeros(space, layout);
    zeros.run(ops::Fill{zeros.data(), 0});
    return zeros;
  }

  /// On the host it uses `values` in place, and they must outlive it.
  static Vector view(VectorSpace& space, std::span<const double> values, Index parts = 1) {
    if (values.empty()) return {};
    const Layout layout{parts, std::ssize(values) / parts};
    if (space.in_host_memory())
      return {space, layout, {std::shared_ptr<void>(), const_cast<double*>(values.data())}};
    Vector sent(space, layout);
    sent.write(values);
    return sent;
  }

  static Vector of(VectorSpace& space, std::vector<double> values, Index parts = 1) {
    const auto owner = std::make_shared<std::vector<double>>(std::move(values));
    Vector made = view(space, *owner, parts);
    if (space.in_host_memory()) made.values_ = {owner, owner->data()};
    return made;
  }

  VectorSpace& space() const { return *space_; }
  Layout layout() const { return layout_; }
  Index size() const { return layout_.size(); }
  bool empty() const { return size() == 0; }
  double* data() const { return values_.get(); }

  // Other views of the same numbers.
  Vector in_parts(Index parts) const { return {*space_, {parts, size() / parts}, values_}; }
  Vector slice(Index first, Index count) const {
    return {*space_, {1, count}, {values_, data() + first}};
  }
  Vector parts(Index first, Index count) const {
    return slice(first * layout_.width, count * layout_.width).in_parts(count);
  }

  /// Of the same layout, with its numbers not set.
  Vector like() const { return {*space_, layout_}; }

  void assign(const Vector& x) const { run(ops::Copy{data(), x.data(), ops::Copy::on_device}); }

  Vector copy() const {
    Vector other = like();
    other.assign(*this);
    return other;
  }

  void write(std::span<const double> values) const {
    run(ops::Copy{data(), values.data(), ops::Copy::from_host});
  }

  void read(std::span<double> values) const {
    if (!empty()) run(ops::Copy{values.data(), data(), ops::Copy::to_host});
  }

  std::vector<double> to_host() const {
    std::vector<double> values(size());
    read(values);
    return values;
  }

  /// The numbers at some places, where -1 gives 0.
  std::vector<double> read_at(std::vector<double> places) const {
    const Vector listed = of(*space_, std::move(places));
    const Vector some = listed.like();
    some.run(ops::Gather{some.data(), data(), listed.data()});
    return some.to_host();
  }

  void write_at(std::span<const double> places, std::span<const double> values) const {
    const Vector some = view(*space_, values);
    if (!some.empty()) some.run(ops::Put{data(), view(*space_, places).data(), some.data()});
  }

  /// A copy of some parts. `listed` has their numbers.
  Vector gather_parts(const Vector& listed) const {
    Vector some(*space_, {listed.size(), layout_.width});
    some.run(ops::GatherParts{some.data(), data(), listed.data(), layout_.width});
    return some;
  }

  void put_parts(const Vector& listed, const Vector& some) const {
    some.run(ops::PutParts{data(), some.data(), listed.data(), layout_.width});
  }

  // These three run an operation on each of its places.

  void run(const ops::Any& op) const { space_->run(op, layout_, nullptr); }

  Vector sum_by_part(const ops::Any& op) const {
    Vector sums(*space_, {1, layout_.parts});
    space_->run(op, layout_, sums.data());
    return sums;
  }

  double sum(const ops::Any& op) const {
    Vector sums = sum_by_part(op);
    if (sums.size() > 1) sums = sums.sum_by_part(ops::Total{sums.data()});
    double total = 0;
    sums.read({&total, 1});
    return total;
  }

  /// += factor × x
  void add(const Vector& x, double factor = 1) const {
    if (!empty()) run(ops::Combine{data(), 1, data(), factor, x.data()});
  }

  void multiply(double factor) const { run(ops::Scale{data(), factor}); }

  /// A shorter x repeats.
  void multiply(const Vector& x) const {
    if (empty()) return;
    if (x.size() < size()) return run(ops::MultiplyRepeated{data(), x.data(), x.size()});
    run(ops::Multiply{data(), data(), x.data()});
  }

 private:
  Vector(VectorSpace& space, Layout layout, std::shared_ptr<double[]> values)
      : space_(&space), layout_(layout), values_(std::move(values)) {}

  VectorSpace* space_ = nullptr;
  Layout layout_;
  std::shared_ptr<double[]> values_;
};

/// For Vector::gather_parts and put_parts.
inline Vector list_in(VectorSpace& space, std::span<const Index> numbers) {
  return Vector::of(space, {numbers.begin(), numbers.end()});
}

inline double dot(const Vector& x, const Vector& y) {
  return x.in_parts(1).sum(ops::Dot{x.data(), y.data()});
}

/// a x + b y
inline Vector combined(double a, const Vector& x, double b, const Vector& y) {
  Vector out = x.like();
  out.run(ops::Combine{out.data(), a, x.data(), b, y.data()});
  return out;
}

}  // namespace descend
