// libdescend_mpi.so: the only code that calls MPI.

#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "descend/errors.hpp"
#include "ranks/mpi_module.hpp"

namespace descend {
namespace {

constexpr std::int64_t most_count = std::numeric_limits<int>::max();

bool has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

/// Runs of bytes that lie one after another, one for each rank.
struct Parts {
  explicit Parts(const std::vector<std::int64_t>& sizes)
      : counts(sizes.begin(), sizes.end()), starts(sizes.size()) {
    const std::int64_t total = std::reduce(sizes.begin(), sizes.end());
    if (total > most_count) throw Error("the ranks have more than 2 GB to exchange at once");
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    bytes.resize(total);
  }

  std::vector<std::string> split() const {
    std::vector<std::string> each(counts.size());
    for (std::size_t at = 0; at < each.size(); ++at)
      each[at] = bytes.substr(starts[at], counts[at]);
    return each;
  }

  std::vector<int> counts;
  std::vector<int> starts;
  std::string bytes;
};

class MpiCollectives final : public Collectives {
 public:
  explicit MpiCollectives(MPI_Comm given) {
    MPI_Comm_dup(given, &comm_);
    // After a lost rank the others cannot agree on anything, so MPI is to end the job.
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(comm_, &rank_);
    MPI_Comm_size(comm_, &size_);
    MPI_Comm here = MPI_COMM_NULL;
    MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &here);
    MPI_Allreduce(&rank_, &machine_, 1, MPI_INT, MPI_MIN, here);
    MPI_Comm_free(&here);
  }
  MpiCollectives(const MpiCollectives&) = delete;
  MpiCollectives& operator=(const MpiCollectives&) = delete;
  ~MpiCollectives() override {
    if (!has_ended()) MPI_Comm_free(&comm_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int machine() const override { return machine_; }

  /// In rank order. MPI_Allreduce may add in any, and another on each rank or in each run.
  void add_up(std::span<double> values) override {
    constexpr std::size_t most_gathered = 1 << 13;
    constexpr std::size_t most_at_once = 1 << 22;
    if (values.size() * size_ <= most_gathered) return add_up_everywhere(values);
    for (std::size_t first = 0; first < values.size(); first += most_at_once)
      add_up_by_parts(values.subspan(first, std::min(most_at_once, values.size() - first)));
  }

  void maximise(std::span<std::int64_t> values) override {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T,
                  MPI_MAX, comm_);
  }

  void broadcast(std::string& bytes, int root) override {
    std::int64_t size = std::ssize(bytes);
    MPI_Bcast(&size, 1, MPI_INT64_T, root, comm_);
    bytes.resize(size);
    for (std::int64_t done = 0; done < size; done += most_count)
      MPI_Bcast(&bytes[done], static_cast<int>(std::min(size - done, most_count)), MPI_BYTE, root,
                comm_);
  }

  std::vector<std::string> gather(const std::string& bytes) override {
    const std::int64_t size = std::ssize(bytes);
    std::vector<std::int64_t> sizes(size_);
    MPI_Allgather(&size, 1, MPI_INT64_T, sizes.data(), 1, MPI_INT64_T, comm_);
    Parts all(sizes);
    MPI_Allgatherv(bytes.data(), all.counts[rank_], MPI_BYTE, all.bytes.data(), all.counts.data(),
                   all.starts.data(), MPI_BYTE, comm_);
    return all.split();
  }

  /// Callers keep the bytes far below the limit, which here the ranks would not meet alike.
  std::vector<std::string> deal(std::span<const std::string> to_each) override {
    std::vector<std::int64_t> sizes(size_);
    std::ranges::transform(to_each, sizes.begin(), [](auto& bytes) { return std::ssize(bytes); });
    Parts out(sizes);
    for (int to = 0; to < size_; ++to) to_each[to].copy(&out.bytes[out.starts[to]], sizes[to]);
    MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT64_T, sizes.data(), 1, MPI_INT64_T, comm_);
    Parts in(sizes);
    MPI_Alltoallv(out.bytes.data(), out.counts.data(), out.starts.data(), MPI_BYTE, in.bytes.data(),
                  in.counts.data(), in.starts.data(), MPI_BYTE, comm_);
    return in.split();
  }

 private:
  /// `received_` has each rank's terms in turn.
  void add_received(std::span<double> sums) const {
    std::copy_n(received_.begin(), sums.size(), sums.begin());
    for (int rank = 1; rank < size_; ++rank)
      for (std::size_t at = 0; at < sums.size(); ++at)
        sums[at] += received_[rank * sums.size() + at];
  }

  /// One collective, for a few values.
  void add_up_everywhere(std::span<double> values) {
    const auto count = static_cast<int>(values.size());
    received_.resize(values.size() * size_);
    MPI_Allgather(values.data(), count, MPI_DOUBLE, received_.data(), count, MPI_DOUBLE, comm_);
    add_received(values);
  }

  /// Each rank adds up one part and passes it on, so the traffic does not grow with the ranks.
  void add_up_by_parts(std::span<double> values) {
    std::vector<int> starts(size_);
    std::vector<int> counts(size_);
    for (int rank = 0; rank < size_; ++rank) {
      starts[rank] = static_cast<int>(std::ssize(values) * rank / size_);
      counts[rank] = static_cast<int>(std::ssize(values) * (rank + 1) / size_) - starts[rank];
    }
    const int own = counts[rank_];
    const std::vector<int> own_counts(size_, own);
    std::vector<int> own_starts(size_);
    std::exclusive_scan(own_counts.begin(), own_counts.end(), own_starts.begin(), 0);
    received_.resize(static_cast<std::size_t>(own) * size_);
    MPI_Alltoallv(values.data(), counts.data(), starts.data(), MPI_DOUBLE, received_.data(),
                  own_counts.data(), own_starts.data(), MPI_DOUBLE, comm_);
    add_received(values.subspan(starts[rank_], own));
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, values.data(), counts.data(), starts.data(),
                   MPI_DOUBLE, comm_);
  }

  std::vector<double> received_;
  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int machine_ = 0;
};

/// MPI_Finalize waits for every rank. One that fails leaves at once, so the launcher ends the rest.
void end_mpi(int status, void* /*unused*/) {
  if (status == 0 && !has_ended()) MPI_Finalize();
}

std::unique_ptr<Collectives> open_collectives(std::optional<int> fortran_handle) {
  if (has_ended()) throw DeviceError("MPI has already been finalised");
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0 && fortran_handle)
    throw DeviceError(
        "the communicator is from another MPI library than descend was built with, or MPI has not "
        "been started");
  if (int provided = 0; started == 0) {
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    ::on_exit(end_mpi, nullptr);
  }
  int level = 0;
  int is_main = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  if (level < MPI_THREAD_SERIALIZED && is_main == 0)
    throw DeviceError(
        "MPI was started for calls from its main thread only. Train from that thread, or start MPI "
        "with MPI_THREAD_SERIALIZED.");
  MPI_Comm given = fortran_handle ? MPI_Comm_f2c(*fortran_handle) : MPI_COMM_WORLD;
  if (given == MPI_COMM_NULL || given == MPI_Comm{})
    throw InputError("the communicator is null, or has been freed");
  auto collectives = std::make_unique<MpiCollectives>(given);
  collectives->allows_threads = level >= MPI_THREAD_FUNNELED;
  return collectives;
}

}  // namespace
}  // namespace descend

extern "C" [[gnu::visibility("default")]] const descend::MpiModule* descend_mpi_module() {
  static const descend::MpiModule module{DESCEND_VERSION, descend::open_collectives};
  return &module;
}
