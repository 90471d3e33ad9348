// The epoch loop, for train, partial_fit, sweep and verify alike.

#include "train/driver.hpp"

#include <array>
#include <vector>

namespace descend {

void drive(std::span<Trainer* const> fits, const Hooks& hooks) {
  std::vector<Trainer*> going(fits.begin(), fits.end());
  std::vector<RunSteps> work;
  for (;;) {
    std::erase_if(going, [](const Trainer* fit) { return fit->done(); });
    if (going.empty()) return;
    if (hooks.before_steps) hooks.before_steps();

    work.clear();
    for (Trainer* fit : going)
      if (!fit->is_finishing()) work.push_back({&fit->run(), fit->next_range()});
    going.front()->rows().advance(work);
    if (hooks.after_steps && !work.empty()) hooks.after_steps(work);

    auto taken = work.begin();
    for (Trainer* fit : going) {
      if (fit->is_finishing()) {
        fit->advance_finish();
      } else {
        fit->move_past(taken->range);
        ++taken;
      }
    }
    if (hooks.after_checks) hooks.after_checks();
  }
}

void drive(Trainer& fit, const Hooks& hooks) {
  drive(std::array{&fit}, hooks);
  fit.throw_if_diverged();
}

}  // namespace descend
