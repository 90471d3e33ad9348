#include "binding.hpp"

namespace descend::python {

template <class Kind>
void bind_error(nb::module_& module, const char* name, PyObject* base) {
  const auto raise = [](const std::exception_ptr& thrown, void* type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Kind& error) {
      PyErr_SetString(static_cast<PyObject*>(type), in_python(error.message()).c_str());
    }
  };
  nb::register_exception_translator(raise, nb::exception<Kind>(module, name, base).ptr());
}

}  // namespace descend::python

NB_MODULE(_core, module) {
  using namespace descend;
  using namespace descend::python;

  module.attr("version") = DESCEND_VERSION;
  bind_error<InputError>(module, "InputError", PyExc_ValueError);
  bind_error<DivergedError>(module, "DivergedError", PyExc_ValueError);
  bind_error<DeviceError>(module, "DeviceError", PyExc_RuntimeError);
  bind_error<WriteError>(module, "WriteError", PyExc_OSError);

  // At exit, daemon threads and tracebacks may still hold objects, through no fault of the user.
  nb::set_leak_warnings(false);

  bind_options(module);
  bind_ranks(module);
  bind_model(module);
  bind_data(module);
  bind_tables(module);
  bind_prediction(module);
  bind_training(module);
  bind_sweep(module);

  module.def("devices", [] {
    std::vector<std::tuple<std::string, bool, bool, std::string>> devices;
    for (const DeviceInfo& device : without_gil(list_devices))
      devices.emplace_back(device.name, device.usable, device.emulated, device.description);
    return devices;
  });
}
