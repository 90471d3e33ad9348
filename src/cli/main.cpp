#include <algorithm>
#include <csignal>
#include <cstdio>
#include <new>
#include <string_view>

#include "base/printable.hpp"
#include "base/resources.hpp"
#include "cli/arguments.hpp"
#include "cli/files.hpp"
#include "descend/errors.hpp"
#include "ranks/ranks.hpp"

namespace descend::cli {
namespace {

/// The ranks join before the arguments are parsed, so that only one tells of a mistake in them.
int run(int argc, char** argv, Communicator& communicator) {
  if (std::find(argv, argv + argc, std::string_view(distributed_flag)) != argv + argc)
    communicator = Communicator::world();
  return Ranks(communicator).together([&] {
    const std::optional<Arguments> arguments = parse_arguments(argc, argv, communicator);
    if (arguments) check_standard_output(*arguments);
    const int status = arguments ? arguments->command(*arguments) : 0;
    if (std::fflush(stdout) != 0) throw WriteError("cannot write to standard output");
    return status;
  });
}

}  // namespace
}  // namespace descend::cli

int main(int argc, char** argv) {
  using namespace descend;
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is then an ordinary failed write.
  Communicator communicator;
  const auto fail = [&](int status, const char* message) {
    const Ranks ranks(communicator);
    if (ranks.is_first()) std::fprintf(stderr, "descend: %s\n", printable(message).c_str());
    ranks.wait_for_all();  // A launcher ends the job as soon as one rank exits.
    return status;
  };
  try {
    return cli::run(argc, argv, communicator);
  } catch (const InputError& error) {
    return fail(2, error.what());
  } catch (const DivergedError& error) {
    return fail(3, error.what());
  } catch (const DeviceError& error) {
    return fail(4, error.what());
  } catch (const Interrupted& error) {
    return fail(128 + SIGINT, error.what());
  } catch (const std::bad_alloc&) {
    return fail(1, out_of_memory().c_str());
  } catch (const std::exception& error) {
    return fail(1, error.what());
  }
}
