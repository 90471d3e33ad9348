#include "ranks/ranks.hpp"

#include "binding.hpp"

namespace descend::python {

void bind_ranks(nb::module_& module) {
  nb::class_<Communicator>(module, "Communicator")
      .def_static("of", &Communicator::of, nb::call_guard<nb::gil_scoped_release>())
      .def("gather",
           [](const Communicator& self, const nb::bytes& own) {
             std::string bytes(own.c_str(), own.size());
             nb::list all;
             for (const std::string& each :
                  without_gil([&] { return Ranks(self).gather_bytes(std::move(bytes)); }))
               all.append(nb::bytes(each.data(), each.size()));
             return all;
           })
      .def_prop_ro("has_shared_failure",
                   [](const Communicator& self) { return Ranks(self).has_shared_failure(); })
      .def("fail", [](const Communicator& self, const std::string& message, bool is_input) {
        without_gil([&] {
          Ranks(self).fail(is_input ? std::make_exception_ptr(InputError(message))
                                    : std::make_exception_ptr(Error(message)));
        });
      });
}

}  // namespace descend::python
