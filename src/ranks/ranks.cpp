#include "ranks/ranks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "base/refusal.hpp"
#include "base/resources.hpp"
#include "ranks/connection.hpp"
#include "ranks/wire.hpp"

namespace descend {
namespace {

/// An error keeps the first of these types that it has, on its way to other ranks.
template <class... Kinds>
struct ErrorKinds {
  static int of(const Error& error) {
    const std::array is{(dynamic_cast<const Kinds*>(&error) != nullptr)...};
    return static_cast<int>(std::ranges::find(is, true) - is.begin());
  }

  static std::exception_ptr make(int kind, const Message& message) {
    return std::array{std::make_exception_ptr(Kinds(message))...}.at(kind);
  }
};
using SharedKinds =
    ErrorKinds<InputError, WriteError, DivergedError, DeviceError, Interrupted, Error>;

std::pair<int, Message> kind_and_message(const std::exception_ptr& thrown) {
  const auto of = [](const Error& error) {
    return std::pair(SharedKinds::of(error), error.message());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    return of(error);
  } catch (const std::bad_alloc&) {
    return of(Error(out_of_memory()));
  } catch (const std::exception& error) {
    return of(Error(error.what()));
  } catch (...) {
    return of(Error("a callback threw an exception"));
  }
}

/// Such as ", which read a.csv to d.csv". Empty if the message has the name of one.
std::string files_beside(const std::string& message, const std::vector<std::string>& files) {
  const auto is_named = [&](const std::string& file) { return message.find(file) != message.npos; };
  if (files.empty() || std::ranges::any_of(files, is_named)) return "";
  return files.size() == 1 ? fmt::format(", which read {}", files.front())
                           : fmt::format(", which read {} to {}", files.front(), files.back());
}

}  // namespace

int Ranks::rank_on_machine() const { return connection_ ? connection_->rank_on_machine : 0; }

void Ranks::share_machine(std::optional<int>& threads, std::optional<Index>& memory) const {
  if (connection_ && !connection_->mpi->allows_threads) threads = 1;
  if (!are_several()) return;
  // That variable already counts for one process.
  if (!threads && std::getenv("OMP_NUM_THREADS") == nullptr)
    threads = std::max(thread_count({}) / connection_->ranks_on_processors, 1);
  if (!memory) memory = memory_budget({}) / connection_->ranks_on_machine;
}

void Ranks::set_files(std::vector<std::string> files) const {
  if (connection_) connection_->files = std::move(files);
}

std::pair<Index, Index> Ranks::traffic() const {
  if (!connection_) return {};
  return {connection_->exchanges, connection_->exchanged_bytes};
}

/// Each exchange opens with one small collective, in which a rank that has failed takes part too.
/// No rank is then left waiting for another that will never come.
void Ranks::begin(Exchange kind, Index detail, Index bytes) const {
  const Index label = 8 * detail + static_cast<Index>(kind);
  std::array<Index, 3> header{0, label, -label};
  connection_->mpi->maximise(header);
  if (header[0] != 0) throw_shared(nullptr);
  connection_->failure_is_shared = header[1] != -header[2];
  if (connection_->failure_is_shared)
    throw Error(
        "the ranks are out of step. They must run one release of descend, with the same options.");
  connection_->exchanges += 1;
  connection_->exchanged_bytes += bytes;
}

void Ranks::forget_failure() const { connection_->failure_is_shared = false; }

bool Ranks::has_shared_failure() const { return connection_ && connection_->failure_is_shared; }

void Ranks::fail(const std::exception_ptr& error) const {
  if (!are_several() || has_shared_failure()) std::rethrow_exception(error);
  std::array<Index, 3> header{1, 0, 0};
  connection_->mpi->maximise(header);
  throw_shared(error);
}

/// `own` is null on a rank that has not failed.
void Ranks::throw_shared(const std::exception_ptr& own) const {
  Collectives& mpi = *connection_->mpi;
  const std::vector<std::string> errors = mpi.gather(own ? to_wire(kind_and_message(own)) : "");
  connection_->failure_is_shared = true;
  if (std::ranges::count(errors, errors.front()) == count_) std::rethrow_exception(own);
  const auto first = std::ranges::find_if_not(errors, [](auto& error) { return error.empty(); });
  const auto failed = static_cast<int>(first - errors.begin());
  const auto [kind, message] = from_wire<std::pair<int, Message>>(*first);
  std::string files = files_beside(message, connection_->files);
  mpi.broadcast(files, failed);
  std::rethrow_exception(SharedKinds::make(kind, say("rank {}{}: {}", failed, files, message)));
}

void Ranks::wait_for_all() const {
  if (are_several()) begin(Exchange::wait, 0, 0);
}

void Ranks::add_up(std::span<double> values) const {
  if (!are_several()) return;
  begin(Exchange::add_up, std::ssize(values), static_cast<Index>(values.size_bytes()));
  connection_->mpi->add_up(values);
}

Index Ranks::sum(Index own) const {
  auto total = static_cast<double>(own);
  add_up({&total, 1});
  return static_cast<Index>(total);
}

std::optional<int> Ranks::lowest_with(bool own) const {
  const std::vector<int> marks = gather(own ? 1 : 0);
  const auto rank = static_cast<int>(std::ranges::find(marks, 1) - marks.begin());
  return rank < count_ ? std::optional(rank) : std::nullopt;
}

Share Ranks::share(Index own_rows) const {
  const std::vector<Index> rows = gather(own_rows);
  return {std::reduce(rows.begin(), rows.begin() + rank_), own_rows,
          std::reduce(rows.begin(), rows.end())};
}

std::vector<std::string> Ranks::gather_bytes(std::string own) const {
  if (!are_several()) return {std::move(own)};
  begin(Exchange::gather, 0, std::ssize(own));
  return connection_->mpi->gather(own);
}

std::string Ranks::bytes_from(int root, std::string own) const {
  if (!are_several()) return own;
  begin(Exchange::broadcast, root, rank_ == root ? std::ssize(own) : 0);
  connection_->mpi->broadcast(own, root);
  return own;
}

std::vector<std::string> Ranks::deal(std::vector<std::string> to_each) const {
  if (!are_several()) return to_each;
  Index bytes = 0;
  for (const std::string& entry : to_each) bytes += std::ssize(entry);
  begin(Exchange::deal, 0, bytes);
  return connection_->mpi->deal(to_each);
}

}  // namespace descend
