#include "backends/row_scans.hpp"

namespace descend {
namespace {

void run_scan(const RowSource& rows, const EndsScan& scan) {
  for_cells_that_count(rows, scan.columns, [](Ends& ends, double value) { ends.add_cell(value); });
}

void run_scan(const RowSource& rows, const SieveScan& scan) {
  const Sieve& sieve = scan.sieve;
  for_each_block(rows, 1, [&](Index first, const RowBlock& block, int) {
    for (Index row = 0; row < block.rows; ++row) {
      const double measure = measure_of(sieve, block.view(), row);
      if (sieve.passes(measure)) scan.passed.push_back({first + row, measure});
    }
  });
}

}  // namespace

void scan_on_host(const RowSource& rows, const RowScan& scan) {
  std::visit([&](const auto& known) { run_scan(rows, known); }, scan);
}

}  // namespace descend
