#include "descend/generate.hpp"

#include <Random123/philox.h>
#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <Random123/MicroURNG.hpp>
#include <algorithm>
#include <boost/random/normal_distribution.hpp>
#include <cmath>
#include <numeric>

#include "base/atomic_file.hpp"
#include "base/byte_store.hpp"
#include "base/parallel.hpp"
#include "base/refusal.hpp"
#include "base/resources.hpp"
#include "data/array_source.hpp"
#include "data/limits.hpp"
#include "data/random_rotation.hpp"

namespace descend {
namespace {

void check_generate_options(const GenerateOptions& options) {
  const auto check = [](const char* name, auto value, auto least, auto most) {
    if (!(value >= least && value <= most))
      refuse("--{} must be from {} to {}, not {}", name, least, most, value);
  };
  check("features", options.features, 1, limits::feature_index);
  check("nonzeros", options.nonzeros, 0, options.features);
  check("rows", options.rows, 1, (Index{1} << 58) / options.features);
  check("noise", options.noise, 0, 1e30);
  check("spectrum", options.spectrum, 0, 100);
  constexpr Index most_rotated_features = 100000;
  refuse_if(options.spectrum > 0 && options.nonzeros > 0,
            "--spectrum makes dense rows, so it cannot go with --nonzeros");
  refuse_if(options.spectrum > 0 && options.features > most_rotated_features,
            "--spectrum takes at most {} --features", most_rotated_features);
  if (options.classes != 0)
    check("classes", options.classes, 2,
          std::max<Index>(2, limits::feature_index / options.features));
}

/// Makes any row from its number alone, so rows do not depend on how the work is shared out.
class RowMaker {
 public:
  explicit RowMaker(const GenerateOptions& options) : options_(options) {
    check_generate_options(options);
    if (options.spectrum > 0) {
      rotation_.emplace(options.features);
      for (Index j = 1; j <= options.features; ++j)
        deviations_.push_back(std::pow(static_cast<double>(j), -options.spectrum / 2));
    }
    const int signals = options.classes > 2 ? options.classes : 1;
    for (int signal = 0; signal < signals; ++signal) {
      Bits bits({{std::uint64_t(signal), 1}}, {{}});
      std::vector<double>& weights = true_weights_.emplace_back(options.features);
      for (double& weight : weights) weight = Normal{}(bits);
      for (std::size_t j = 0; j < deviations_.size(); ++j) weights[j] *= deviations_[j];
      const double squares =
          std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.);
      const double scale = std::sqrt(double(options.features) / double(width()) / squares);
      for (double& weight : weights) weight *= scale;
    }
  }

  bool sparse() const { return options_.nonzeros > 0; }
  Index width() const { return sparse() ? options_.nonzeros : options_.features; }
  Index rows_a_task() const { return std::max<Index>(1, (1 << 16) / width()); }

  /// Writes width() values, and as many columns if sparse. Returns the target.
  template <class T>
  double make(Index row, T* values, std::int32_t* columns) const {
    Bits bits({{std::uint64_t(row), 0}}, {{options_.seed}});
    const Index count = width();
    for (Index j = 0; j < count; ++j) values[j] = static_cast<T>(Normal{}(bits));
    // One column from each of `count` equal stretches: distinct and rising, with no sort.
    for (Index j = 0; j < options_.nonzeros; ++j) {
      const Index first = j * options_.features / count;
      columns[j] = first + bits() % ((j + 1) * options_.features / count - first);
    }
    double best = -HUGE_VAL;
    Index best_signal = 0;
    for (Index signal = 0; signal < std::ssize(true_weights_); ++signal) {
      double score = options_.noise * Normal{}(bits);
      for (Index j = 0; j < count; ++j)
        score += values[j] * true_weights_[signal][sparse() ? columns[j] : j];
      if (score > best) std::tie(best, best_signal) = std::pair{score, signal};
    }
    if (rotation_) give_spectrum(values);
    if (options_.classes == 0) return static_cast<T>(best);  // As an .npy file holds it.
    return options_.classes == 2 ? best > 0 : double(best_signal);
  }

 private:
  using Bits = r123::MicroURNG<r123::Philox4x64>;
  using Normal = boost::random::normal_distribution<double>;

  template <class T>
  void give_spectrum(T* values) const {
    std::vector<double> row(deviations_.size());
    std::transform(deviations_.begin(), deviations_.end(), values, row.begin(), std::multiplies());
    rotation_->apply(row);
    std::ranges::transform(row, values, [](double value) { return static_cast<T>(value); });
  }

  GenerateOptions options_;
  std::vector<std::vector<double>> true_weights_;  ///< For the draws, before they get a spectrum.
  std::vector<double> deviations_;                 ///< Along the eigenvectors.
  std::optional<RandomRotation> rotation_;
};

Format format_to_write(const std::filesystem::path& path) {
  const auto extension = path.extension();
  if (extension == ".csv" || path == "-") return Format::table;
  if (extension == ".svm") return Format::libsvm;
  if (extension == ".npy") return Format::array;
  refuse("{}: the name must end in .csv, .npy or .svm", path.string());
}

std::string generated_header(Format format, const GenerateOptions& options) {
  if (format == Format::libsvm) return "";
  if (options.features >= limits::columns)
    refuse("a .csv or .npy file holds at most {} columns. Write a .svm file.", limits::columns);
  if (format == Format::table)
    return fmt::format("{},y\n",
                       fmt::join(Schema{.features = options.features}.feature_names(), ","));
  const std::string fields =
      fmt::format("{{'descr': '<f{}', 'fortran_order': False, 'shape': ({}, {}), }}",
                  bytes_of(options.precision), options.rows, options.features + 1);
  // Version 1.0, then the length (118) that makes the header 128 bytes.
  return std::string("\x93NUMPY\x01\x00\x76\x00", 10) + fmt::format("{:117}\n", fields);
}

template <class T>
void write_generated_rows(const RowMaker& maker, Format format, Index features, Index first,
                          Index end, fmt::memory_buffer& out) {
  std::vector<T> values(maker.width());
  std::vector<std::int32_t> columns(maker.width());
  std::iota(columns.begin(), columns.end(), 0);
  std::vector<T> whole_row;
  const fmt::appender text(out);
  for (Index row = first; row < end; ++row) {
    const double target = maker.make(row, values.data(), columns.data());
    if (format == Format::libsvm) {
      fmt::format_to(text, FMT_COMPILE("{}"), target);
      for (Index j = 0; j < maker.width(); ++j)
        fmt::format_to(text, FMT_COMPILE(" {}:{}"), columns[j] + 1, values[j]);
      out.push_back('\n');
      continue;
    }
    whole_row.assign(features, 0);
    for (Index j = 0; j < maker.width(); ++j) whole_row[columns[j]] = values[j];
    if (format == Format::table) {
      for (const T value : whole_row) fmt::format_to(text, FMT_COMPILE("{},"), value);
      fmt::format_to(text, FMT_COMPILE("{}\n"), target);
    } else {
      whole_row.push_back(static_cast<T>(target));
      const char* bytes = reinterpret_cast<const char*>(whole_row.data());
      out.append(bytes, bytes + whole_row.size() * sizeof(T));
    }
  }
}

}  // namespace

Dataset generate(const GenerateOptions& options) {
  const RowMaker maker(options);
  struct Arrays {
    ByteStore values, columns;
    std::vector<Index> starts;
    std::vector<double> targets;
  };
  const auto arrays = std::make_shared<Arrays>();
  arrays->values.resize(options.rows * maker.width() * bytes_of(options.precision));
  arrays->columns.resize(options.rows * options.nonzeros * Index{sizeof(std::int32_t)});
  arrays->targets.resize(options.rows);
  for (Index row = 0; maker.sparse() && row <= options.rows; ++row)
    arrays->starts.push_back(row * options.nonzeros);

  const Index step = maker.rows_a_task();
  parallel_for((options.rows + step - 1) / step, thread_count({}), [&](Index task, int) {
    with_precision(options.precision, [&]<class T>(T) {
      for (Index row = task * step; row < std::min(options.rows, (task + 1) * step); ++row)
        arrays->targets[row] =
            maker.make(row, arrays->values.data<T>() + row * maker.width(),
                       arrays->columns.data<std::int32_t>() + row * options.nonzeros);
    });
  });
  const MatrixView matrix{.precision = options.precision,
                          .rows = options.rows,
                          .features = options.features,
                          .values = arrays->values.data(),
                          .stride = options.features,
                          .starts = maker.sparse() ? arrays->starts.data() : nullptr,
                          .columns = arrays->columns.data<std::int32_t>()};
  return {std::make_shared<ArraySource>(matrix, arrays->targets, std::span<double>{}, arrays),
          {.features = options.features}};
}

void generate_file(const std::filesystem::path& path, const GenerateOptions& options) {
  const Format format = format_to_write(path);
  const RowMaker maker(options);
  AtomicFile file(path);
  file.write(generated_header(format, options));
  const int threads = thread_count({});
  const Index written_width = format == Format::libsvm ? maker.width() : options.features;
  const Index step = std::max<Index>(1, maker.rows_a_task() * maker.width() / written_width);
  std::vector<fmt::memory_buffer> parts(2 * threads);
  for (Index first = 0; first < options.rows; first += step * std::ssize(parts)) {
    parallel_for(std::ssize(parts), threads, [&](Index part, int) {
      const Index begin = first + part * step;
      fmt::memory_buffer out = std::move(parts[part]);  // Off the cache lines of other threads.
      out.clear();
      with_precision(options.precision, [&]<class T>(T) {
        write_generated_rows<T>(maker, format, options.features, begin,
                                std::min(options.rows, begin + step), out);
      });
      parts[part] = std::move(out);
    });
    for (const auto& part : parts) file.write({part.data(), part.size()});
  }
  file.commit();
}

}  // namespace descend
