#include "binding.hpp"

NB_MODULE(_core, module) {
  using namespace descend;
  using namespace descend::python;

  module.attr("version") = DESCEND_VERSION;
  // NOLINTBEGIN(bugprone-unused-raii,bugprone-throw-keyword-missing): these register themselves.
  nb::exception<InputError>(module, "InputError", PyExc_ValueError);
  nb::exception<DivergedError>(module, "DivergedError", PyExc_ValueError);
  nb::exception<DeviceError>(module, "DeviceError", PyExc_RuntimeError);
  nb::exception<WriteError>(module, "WriteError", PyExc_OSError);
  // NOLINTEND(bugprone-unused-raii,bugprone-throw-keyword-missing)

  // At exit, daemon threads and tracebacks may still hold objects, through no fault of the user.
  nb::set_leak_warnings(false);

  bind_options(module);
  bind_ranks(module);
  bind_model(module);
  bind_data(module);
  bind_cuda_arrays(module);
  bind_tables(module);
  bind_training(module);
  bind_sweep(module);

  module.def("devices", [] {
    std::vector<std::tuple<std::string, bool, bool, std::string>> devices;
    for (const DeviceInfo& device : without_gil(list_devices))
      devices.emplace_back(device.name, device.usable, device.emulated, device.description);
    return devices;
  });
}
