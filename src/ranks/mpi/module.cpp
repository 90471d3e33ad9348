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

  void add_up(std::span<double> values) override {
    for (int count = 0; !values.empty(); values = values.subspan(count)) {
      count = static_cast<int>(std::min(std::ssize(values), most_count / 8));
      MPI_Allreduce(MPI_IN_PLACE, values.data(), count, MPI_DOUBLE, MPI_SUM, comm_);
    }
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
  MPI_Comm given = fortran_handle ? MPI_Comm_f2c(*fortran_handle) : MPI_COMM_WORLD;
  if (given == MPI_COMM_NULL || given == MPI_Comm{})
    throw InputError("the communicator is null, or has been freed");
  return std::make_unique<MpiCollectives>(given);
}

}  // namespace
}  // namespace descend

extern "C" [[gnu::visibility("default")]] const descend::MpiModule* descend_mpi_module() {
  static const descend::MpiModule module{DESCEND_VERSION, descend::open_collectives};
  return &module;
}
