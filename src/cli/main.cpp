#include <csignal>
#include <cstdio>
#include <new>

#include "base/printable.hpp"
#include "cli/arguments.hpp"
#include "descend/errors.hpp"

namespace {

int fail(int status, const char* message) {
  std::fprintf(stderr, "descend: %s\n", descend::printable(message).c_str());
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace descend;
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is then an ordinary failed write.
  try {
    const std::optional<cli::Arguments> arguments = cli::parse_arguments(argc, argv);
    const int status = arguments ? arguments->command(*arguments) : 0;
    return std::fflush(stdout) == 0 ? status : fail(1, "cannot write to standard output");
  } catch (const InputError& error) {
    return fail(2, error.what());
  } catch (const DivergedError& error) {
    return fail(3, error.what());
  } catch (const DeviceError& error) {
    return fail(4, error.what());
  } catch (const Interrupted& error) {
    return fail(128 + SIGINT, error.what());
  } catch (const std::bad_alloc&) {
    return fail(1,
                "out of memory. If the rows are what is large, a lower --memory streams them from "
                "disk. The weights, features × classes of them, must fit.");
  } catch (const std::exception& error) {
    return fail(1, error.what());
  }
}
